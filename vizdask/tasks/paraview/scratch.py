"""A task's folder: our scripts for pvbatch, a stand-in for the case, and the raw frames."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import remove, temporary_beside
from vizdask.clusters.worker.slot import Context, WorkerSlot
from vizdask.errors import InputError
from vizdask.sources.openfoam.case import FoamCase
from vizdask.sources.openfoam.layout.rank_folders import is_processor_folder
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.paraview.collated import SplitCase, is_collated
from vizdask.tasks.paraview.specs import ParaViewSpec
from vizdask.tasks.paraview.state import State

_INSIDE = Path(__file__).with_name("inside")
# The filters that read other steps than the one that is drawn, as states and scripts name them.
_OVER_TIME = re.compile(
    rb"Temporal[A-Z]|OverTime|ForceTime|(Extract|Group)TimeSteps"
    rb"|Particle(Tracer|Path)|StreakLine"
)


@dataclass(frozen=True)
class Scratch:
    path: Path
    case_file: Path
    decomposed: bool

    @property
    def frames(self) -> Path:
        return self.path / "frames"

    def file(self, frame: Frame) -> Path:
        return self.frames / f"{frame.position:06d}.png"


@contextmanager
def scratch_for(spec: ParaViewSpec, slot: WorkerSlot) -> Iterator[Scratch]:
    """In the job's folder or else in the store: either is cleared even if this task is killed."""
    # ParaView's own container is only sure to show the output folder.
    parent = spec.store if slot.paraview.container else slot.scratch or spec.store
    path, case = temporary_beside(parent / "paraview"), _foam(spec)
    try:
        path.mkdir(mode=0o700)
        scratch = Scratch(path, path / "case" / case.path.name / "case.foam", case.processors > 0)
        scratch.frames.mkdir()
        for script in _INSIDE.glob("vizdask_*.py"):
            shutil.copyfile(script, path / script.name)
        # ParaView opens a case by a .foam file in it, and we write nothing into the user's.
        scratch.case_file.parent.mkdir(parents=True)
        scratch.case_file.touch()
        linked = 0 if is_collated(case) else case.processors
        ranks = {f"processor{rank}" for rank in range(linked)}
        for entry in case.path.iterdir():
            # ParaView would also read the ranks that an earlier, wider run has left.
            is_leftover = is_processor_folder(entry.name) and entry.name not in ranks
            if entry.is_dir() and entry.name != scratch.case_file.name and not is_leftover:
                scratch.case_file.with_name(entry.name).symlink_to(entry)
        scratch.case_file.with_name("constant").mkdir(exist_ok=True)  # the reader looks there first
        yield scratch
    finally:
        remove(path)


def provide(
    spec: ParaViewSpec, frames: Sequence[Frame], scratch: Scratch, context: Context
) -> dict[Frame, str]:
    """Puts the frames' files where ParaView looks, and says which frames lack some."""
    case, problems = _foam(spec), {}
    if is_collated(case) and frames:
        problems = _split(spec, [frame.step for frame in frames], scratch, context)
    found = {frame: problems.get(frame.step) or _absent_file(spec, frame) for frame in frames}
    return {frame: problem for frame, problem in found.items() if problem}


def _split(
    spec: ParaViewSpec, steps: list[str], scratch: Scratch, context: Context
) -> dict[str, str]:
    unwanted, problems = set[str](), {}
    if spec.settings.state:
        unwanted = set(spec.idle_fields) - State(spec.file, spec.settings.readers).loaded_fields()
    split = SplitCase(_foam(spec), scratch.case_file.parent, unwanted)
    # A new reader lists the fields of the first step, or of the first after t = 0.
    others = split.steps if _OVER_TIME.search(spec.file.read_bytes()) else split.steps[:2]
    for step in dict.fromkeys([*steps, *others]):
        context.progress(f"splitting t = {step} into its ranks")
        try:
            split.add(step)
        except InputError as error:
            problems[step] = str(error)
    return problems


def _absent_file(spec: ParaViewSpec, frame: Frame) -> str | None:
    """For a piece that lacks a step, ParaView would show the nearest one in its place."""
    case = _foam(spec)
    folders = case.layouts[case.current].folders_of(frame.step)
    for rank in folders.leaders:
        for field in spec.fields or ("",):
            files = [folders.file(rank, frame.step, region, field) for region in case.regions]
            if not any(file.exists() for file in files):
                fix = "Restore it, or leave the step out with 'times'."
                return f"{files[0].path} is missing. {fix}"
    return None


def _foam(spec: ParaViewSpec) -> FoamCase:
    assert isinstance(spec.case, FoamCase)
    return spec.case
