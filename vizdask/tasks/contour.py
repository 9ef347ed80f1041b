"""Building iso-surfaces, once for all the variables that colour them.

The surfaces and each field on them have files of their own, so a new field reads only itself.
"""

from collections.abc import Sequence
from contextlib import ExitStack

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context, WorkerSlot
from vizdask.extractors.contours import Contourer, KnownCuts
from vizdask.extractors.shapes import body_of
from vizdask.mesh.cut import Cut
from vizdask.mesh.seams import Pieces, bounds_of, bounds_of_all
from vizdask.render.camera import Projection, aim, box_corners
from vizdask.sources.model import Source, Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.specs import Contour
from vizdask.tasks.track import by_mesh
from vizdask.tasks.work import is_complete

_CUT_BYTES_PER_CELL, _FIELD_BYTES_PER_CELL = 300, 50


def contour(work: Contour, context: Context) -> None:
    known = _known_cuts(ArrayFile(work.target)) if is_complete(work.target) else None
    groups, problems = by_mesh(work.steps, work.survey)
    with ExitStack() as stack:
        stack.enter_context(remarks_to(context.warn))
        surfaces = None if known else stack.enter_context(write_arrays(work.target))
        files = {
            field: stack.enter_context(write_arrays(work.fields[field][1]))
            for field in work.missing_fields()
        }
        pieces: dict[str, list[int]] = {step.name: [] for step in work.steps}
        smooth, bounds = work.subject.view.interpolate == "smooth", None
        for steps in groups.values():
            case = work.subject.case.at(steps[0])
            contourer = Contourer(
                case, work.height, work.level, work.point_fields, context.progress
            )
            wanted = [(step, [f for f in files if step in work.fields[f][0]]) for step in steps]
            for part in contourer.parts(wanted, smooth, known, _threads(work, context.slot)):
                pieces[part.step.name].append(part.piece)
                if surfaces:
                    part.cut.save(surfaces, f"{part.step.name}/{part.piece}")
                for field, values in part.values.items():
                    files[field].add(f"{part.step.name}/{part.piece}", values)
            for (step, field), why in contourer.problems.items():
                if field in work.height.fields:
                    problems[step.name] = why
                files[field].meta.setdefault("problems", {})[step.name] = why
            if surfaces:
                _save_body(surfaces, case, work.subject.body, steps, context)
            bounds = contourer.bounds
        if surfaces:
            surfaces.meta.update(kind="iso", smooth=smooth, pieces=pieces, problems=problems)
            surfaces.meta["projection"] = _lens(work, bounds).to_json()
    if not any(pieces.values()) and not problems:
        span = f"from t = {work.steps[0].name} to {work.steps[-1].name}"
        context.warn(f"there is no iso-surface at {work.level:g} {span}. Check its level.")


def _threads(work: Contour, slot: WorkerSlot) -> int:
    """The estimate counts one. Others may take a quarter of the limit."""
    each = work.cells_at_once * (_CUT_BYTES_PER_CELL + _FIELD_BYTES_PER_CELL * len(work.fields))
    return max(min(slot.threads, slot.limit_bytes // (4 * each + 1)), 1)


def _lens(work: Contour, bounds: Array | None) -> Projection:
    """The camera fits the mesh, not the surface, so that it stands still."""
    if work.framed or bounds is None:
        pieces = Pieces(work.framed or work.subject.case)
        ends = [bounds_of(pieces[piece].points) for piece in range(pieces.case.piece_count)]
        bounds = bounds_of_all(ends)
    try:
        return aim(work.subject.view, box_corners(*bounds), work.subject.viewport)
    except ValueError as error:
        raise work.subject.place.error(str(error)) from None


def _save_body(
    file: ArrayWriter, case: Source, names: Sequence[str], steps: Sequence[Step], context: Context
) -> None:
    prefix = f"{steps[0].name}/body"
    file.meta.setdefault("bodies", {}).update((step.name, prefix) for step in steps)
    if body := body_of(case, names, context.progress):
        body.save(file, prefix)


def _known_cuts(file: ArrayFile) -> KnownCuts:
    def known(step: Step, piece: int) -> Cut | None:
        is_cut = piece in file.meta["pieces"][step.name]
        return Cut.load(file, f"{step.name}/{piece}") if is_cut else None

    return known
