"""A task's folder: our scripts for pvbatch, a stand-in for the case, and the raw frames."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import remove, temporary_beside
from vizdask.clusters.worker.slot import WorkerSlot
from vizdask.sources.openfoam.case import FoamCase
from vizdask.sources.openfoam.layout.rank_folders import is_processor_folder
from vizdask.sources.openfoam.syntax.parser import existing
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.paraview.specs import ParaViewSpec

_INSIDE = Path(__file__).with_name("inside")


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
        ranks = {f"processor{rank}" for rank in range(case.processors)}
        for entry in case.path.iterdir():
            # ParaView would also read the ranks that an earlier, wider run has left.
            is_leftover = is_processor_folder(entry.name) and entry.name not in ranks
            if entry.is_dir() and entry.name != scratch.case_file.name and not is_leftover:
                scratch.case_file.with_name(entry.name).symlink_to(entry)
        yield scratch
    finally:
        remove(path)


def absent_file(spec: ParaViewSpec, frame: Frame) -> str | None:
    """For a piece that lacks a step, ParaView would show the nearest one in its place."""
    case = _foam(spec)
    pieces = [case.path / f"processor{rank}" for rank in range(case.processors)] or [case.path]
    for piece in pieces:
        for field in spec.fields or ("",):
            paths = [piece / frame.step / region / field for region in case.regions]
            if not any(existing(path).exists() for path in paths):
                return f"{paths[0]} is missing. Restore it, or leave the step out with 'times'."
    return None


def _foam(spec: ParaViewSpec) -> FoamCase:
    assert isinstance(spec.case, FoamCase)
    return spec.case
