"""Building iso-surfaces, once for all the variables that colour them.

The surfaces and each field on them have files of their own, so a new field reads only itself.
"""

from contextlib import ExitStack

from vizdask.arrayfile import ArrayFile, ArrayWriter, write_arrays
from vizdask.arrays import Array
from vizdask.cases.model import Step
from vizdask.cases.planes import bounds_of_case
from vizdask.clusters.seat import Context
from vizdask.engines.specs import Contour
from vizdask.engines.work import is_complete
from vizdask.render.camera import aim, box_corners
from vizdask.render.contours import Contourer, KnownCuts
from vizdask.render.cut import Cut
from vizdask.render.shapes import body_of


def contour(work: Contour, context: Context) -> None:
    contourer = Contourer(work.subject.case, work.height, work.level, context.progress)
    smooth, missing = work.subject.view.interpolate == "smooth", work.missing_fields()
    known = _known_cuts(ArrayFile(work.target)) if is_complete(work.target) else None
    wanted = [(step, [f for f in missing if step in work.fields[f][0]]) for step in work.steps]
    with ExitStack() as stack:
        surfaces = None if known else stack.enter_context(write_arrays(work.target))
        files = {
            field: stack.enter_context(write_arrays(work.fields[field][1])) for field in missing
        }
        pieces: dict[str, list[int]] = {step.name: [] for step in work.steps}
        for part in contourer.parts(wanted, smooth, known):
            pieces[part.step.name].append(part.piece)
            if surfaces:
                part.cut.save(surfaces, f"{part.step.name}/{part.piece}")
            for field, values in part.values.items():
                files[field].add(f"{part.step.name}/{part.piece}", values)
        for (step, field), why in contourer.problems.items():
            spoilt = [*files.values(), surfaces] if field in work.height.fields else [files[field]]
            for file in filter(None, spoilt):
                file.meta.setdefault("problems", {})[step.name] = why
        if surfaces:
            surfaces.meta.update(kind="iso", smooth=smooth, pieces=pieces)
            _save_setting(surfaces, work, contourer.bounds, context)
    if not any(pieces.values()) and not contourer.problems:
        span = f"from t = {work.steps[0].name} to {work.steps[-1].name}"
        context.warn(f"there is no iso-surface at {work.level:g} {span}. Check its level.")


def _save_setting(file: ArrayWriter, work: Contour, bounds: Array, context: Context) -> None:
    """The camera fits the mesh, not the surface, so that it stands still."""
    subject = work.subject
    corners = box_corners(*(bounds_of_case(work.framed) if work.framed else bounds))
    try:
        file.meta["lens"] = aim(subject.view, corners, subject.viewport).to_json()
    except ValueError as error:
        raise subject.place.error(str(error)) from None
    if body := body_of(subject.case, subject.body, context.progress):
        body.save(file, "body")


def _known_cuts(file: ArrayFile) -> KnownCuts:
    def known(step: Step, piece: int) -> Cut | None:
        is_cut = piece in file.meta["pieces"][step.name]
        return Cut.load(file, f"{step.name}/{piece}") if is_cut else None

    return known
