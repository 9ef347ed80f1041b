"""Running the user's own pvbatch script for one variable and a chunk of steps."""

from collections.abc import Sequence

from vizdask._util.files import write_json
from vizdask.clusters.worker.slot import Context
from vizdask.config.campaign.placeholders import fill_in
from vizdask.errors import Place
from vizdask.store.ownership import set_aside
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.paraview.frames import FramePublisher
from vizdask.tasks.paraview.launch import launch
from vizdask.tasks.paraview.process import complaint, messages, reported
from vizdask.tasks.paraview.scratch import Scratch, provide, scratch_for
from vizdask.tasks.paraview.specs import Script

JOB_VERSION = 1

# A new reader first takes every case for a reconstructed one, and says so.
_OF_A_DECOMPOSED_CASE = ("contains no meshes", "Algorithm vtkPOpenFOAMReader")


def run_script(work: Script, context: Context) -> None:
    with scratch_for(work.spec, context.slot) as scratch:
        publisher, frames = FramePublisher(work, scratch, context), []
        context.facts["already_done"] = not publisher.wanted
        absent = provide(work.spec, publisher.wanted, scratch, context)
        for frame in publisher.wanted:
            if problem := absent.get(frame):
                publisher.reject(frame, problem)
            else:
                frames.append(frame)
        if frames:
            _run(work, frames, scratch, context)
        for frame in frames:
            publisher.accept(frame)
        if others := set(scratch.frames.iterdir()) - {scratch.file(frame) for frame in frames}:
            for file in sorted(others):
                kept = set_aside(file, work.files.movie.output, work.files.movie.folder / file.name)
            context.warn(
                f"{work.spec.file.name} wrote files that are not its frames, such as "
                f"{min(others).name}. They are in {kept.parent}."
            )
        publisher.finish()


def _run(work: Script, frames: Sequence[Frame], scratch: Scratch, context: Context) -> None:
    spec, seen = work.spec, -1
    values = _tell(work, frames, scratch)
    arguments = [fill_in(argument, values) for argument in spec.settings.arguments]
    told = {f"VIZDASK_{name.upper()}": value for name, value in values.items()}
    ignored = [*spec.settings.ignore, *(_OF_A_DECOMPOSED_CASE if scratch.decomposed else ())]

    def follow() -> None:
        nonlocal seen
        if (count := len(list(scratch.frames.iterdir()))) != seen:
            seen = count
            context.progress(f"{spec.file.name}, after {count} of {len(frames)} frames")

    command = [str(spec.file), *arguments]
    with launch(context.slot, command, told, spec.cwd, scratch.path) as how:
        lines = (m for m in messages(how, scratch.path / "log", follow) if isinstance(m, str))
        complaints = [words for line in lines if (words := complaint(line, ignored))]
    if complaints:
        words = complaints[0].replace(str(scratch.case_file.parent), str(spec.case.path))
        raise Place(spec.file).error(reported(words))


def _tell(work: Script, frames: Sequence[Frame], scratch: Scratch) -> dict[str, str]:
    """Writes the job's file, and gives those of its values that also fit a command line."""
    job = scratch.path / "job.json"
    values = {
        "case": str(work.spec.case.path),
        "case_file": str(scratch.case_file),
        "case_type": "Decomposed Case" if scratch.decomposed else "Reconstructed Case",
        "variable": work.spec.variable,
        "output": str(scratch.frames),
    }
    steps = [
        {"position": f.position, "time": float(f.step), "file": str(scratch.file(f))}
        for f in frames
    ]
    size = work.style.size
    write_json(job, {"version": JOB_VERSION, **values, **work.told, "size": size, "frames": steps})
    return values | {
        "job": str(job),
        "times": ",".join(frame.step for frame in frames),
        "positions": ",".join(str(frame.position) for frame in frames),
        "size": f"{size[0]}x{size[1]}",
    }
