"""Building iso-surfaces, once for all the variables that colour them."""

from vizdask.arrayfile import write_arrays
from vizdask.clusters.seat import Context
from vizdask.engines.specs import Contour
from vizdask.errors import InputError
from vizdask.render.camera import aim, box_corners
from vizdask.render.contours import Contourer


def contour(work: Contour, context: Context) -> None:
    contourer = Contourer(work.case, work.height, work.level, context.progress)
    smooth = work.view.interpolate == "smooth"
    try:
        # The camera fits the mesh, not the surface, so that it stands still.
        lens = aim(work.view, box_corners(*contourer.bounds), work.viewport)
    except ValueError as error:
        raise InputError(str(error)) from None
    with write_arrays(work.target) as file:
        pieces: dict[str, list[int]] = {step.name: [] for step, _ in work.steps}
        for part in contourer.parts(work.steps, smooth):
            if len(part.fans.hubs):
                pieces[part.step.name].append(part.piece)
                prefix = f"{part.step.name}/{part.piece}"
                for name, array in vars(part.fans).items():
                    file.add(f"{prefix}/{name}", array)
                for field, values in part.values.items():
                    file.add(f"{prefix}/field/{field}", values)
        if not any(pieces.values()) and not contourer.problems:
            span = f"from t = {work.steps[0][0].name} to {work.steps[-1][0].name}"
            context.warn(f"there is no iso-surface at {work.level:g} {span}. Check its level.")
        file.meta.update(
            lens=lens.to_json(),
            smooth=smooth,
            pieces=pieces,
            height_fields=work.height.fields,
            problems={f"{s.name}/{field}": why for (s, field), why in contourer.problems.items()},
        )
