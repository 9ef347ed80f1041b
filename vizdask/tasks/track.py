"""Following a mesh that may move or change. A view is compiled again only if it really has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask._util.files import fingerprint
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.render.camera import Projection
from vizdask.sources.model import Source, Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.compile import save_geometry, shapes_of
from vizdask.tasks.specs import Survey, Track
from vizdask.tasks.work import is_complete

_OWN = ""  # stands for the digest of the case's own mesh


def survey(work: Survey, context: Context) -> None:
    own, digests, problems = _digest(work.case), {}, {}
    by_stamp = {repr(work.case.mesh_stamp()): own}
    for step in work.steps:
        context.progress(f"t = {step.name}")
        case = work.case.at(step)
        try:
            if (stamp := repr(case.mesh_stamp())) not in by_stamp:
                by_stamp[stamp] = _digest(case)
            digests[step.name] = _OWN if by_stamp[stamp] == own else by_stamp[stamp]
        except InputError as error:
            problems[step.name] = str(error)
    with write_arrays(work.target) as file:
        file.meta.update(digests=digests, problems=problems)


def _digest(case: Source) -> str:
    return fingerprint([case.mesh_digest(piece) for piece in range(case.piece_count)])


def by_mesh(
    steps: Sequence[Step], surveyed: Path | None
) -> tuple[dict[str, list[Step]], dict[str, str]]:
    """The steps by their mesh's digest, and why the mesh of any other could not be read."""
    if surveyed is None:
        return {_OWN: list(steps)}, {}
    found, groups = ArrayFile(surveyed).meta, defaultdict(list)
    for step in steps:
        if step.name in found["digests"]:
            groups[found["digests"][step.name]].append(step)
    return groups, found["problems"]


def track(work: Track, context: Context) -> None:
    groups, problems = by_mesh(work.steps, work.survey)
    geometries: dict[str, str] = {}
    for digest, steps in groups.items():
        try:
            path = work.first if digest == _OWN else _compiled(work, digest, steps, context)
            geometries.update((step.name, path.name) for step in steps)
        except InputError as error:
            problems.update((step.name, str(error)) for step in steps)
    with write_arrays(work.target) as file:
        file.meta.update(kind="track", geometries=geometries, problems=problems)


def _compiled(work: Track, digest: str, steps: Sequence[Step], context: Context) -> Path:
    view = work.subject.view
    as_map = not view.sweep and len(steps) >= min(len(work.steps), 2)
    path = work.first.with_stem(fingerprint(work.first.stem, digest, as_map))
    if not is_complete(path):  # another run of steps may have had the same mesh
        subject = replace(work.subject, case=work.subject.case.at(steps[0]))
        with remarks_to(context.warn):
            shape, body = shapes_of(subject, context)
        projection = Projection.from_json(ArrayFile(work.first).meta["projection"])
        with write_arrays(path) as file:
            if not save_geometry(file, view, shape, body, projection, as_map):
                context.warn(f"{subject.place}: at some steps, the mesh has left the picture.")
    return path
