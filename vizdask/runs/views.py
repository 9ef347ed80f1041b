"""Checking a view against the case, before anything is submitted."""

from fnmatch import fnmatchcase

import numpy as np

from vizdask.campaign.load import CampaignFile
from vizdask.campaign.schema import View
from vizdask.cases.model import Case
from vizdask.cases.planes import bounds_if_missed
from vizdask.errors import suggest
from vizdask.render.camera import check_camera
from vizdask.render.layout import SMALLEST_ANNOTATED


def check_picture(source: CampaignFile) -> None:
    campaign = source.campaign
    width, height = campaign.size
    if "mp4" in campaign.formats and (width % 2 or height % 2):
        raise source.place("size").error(
            f"an MP4 needs an even width and height. Use [{width // 2 * 2}, {height // 2 * 2}]."
        )
    if campaign.annotations and (width < SMALLEST_ANNOTATED[0] or height < SMALLEST_ANNOTATED[1]):
        raise source.place("size").error(
            f"a legend needs at least {list(SMALLEST_ANNOTATED)} pixels. Enlarge the picture, or "
            "set 'annotations: false'."
        )
    for name, view in campaign.views.items():
        try:
            check_camera(view)
        except ValueError as error:
            raise source.place("views", name, "camera", "up").error(str(error)) from None


def check_plane(source: CampaignFile, name: str, case: Case) -> None:
    plane = source.campaign.views[name].slice
    if plane is None:
        return
    bounds = bounds_if_missed(case, *map(np.array, plane.origin_and_normal()))
    if bounds is not None:
        bounds = np.round(bounds, 3 - int(np.log10(np.ptp(bounds, axis=0).max() or 1))) + 0.0
        spans = ", ".join(
            f"{a} from {lo:g} to {hi:g}" for a, lo, hi in zip("xyz", *bounds, strict=True)
        )
        raise source.place("views", name, "slice").error(
            f"the plane lies outside the mesh of {case.path}, which spans {spans}. Move it inside."
        )


def patch_names(source: CampaignFile, name: str, case: Case) -> tuple[str, ...]:
    """The patches that a surface's patterns choose, by name or by group."""
    patterns = source.campaign.views[name].surface or ()
    patches = case.patches() if patterns else []
    chosen: set[str] = set()
    for index, pattern in enumerate(patterns):
        found = {p.name for p in patches if p.name == pattern or fnmatchcase(p.name, pattern)}
        found = found or {patch.name for patch in patches if pattern in patch.groups}
        if not found:
            known = [word for patch in patches for word in (patch.name, *patch.groups)]
            raise source.place("views", name, "surface", index).error(
                f"{case.path} has no patch '{pattern}'. {suggest(pattern, known)}"
            )
        chosen |= found
    return tuple(sorted(chosen))


def describe(view: View) -> str:
    """For a frame's title."""
    if view.slice:
        origin, normal = view.slice.origin_and_normal()
        axes = np.flatnonzero(normal)
        if len(axes) == 1:
            return f"slice at {'xyz'[axes[0]]} = {origin[axes[0]]:g}"
        return f"slice through ({', '.join(f'{value:g}' for value in origin)})"
    if view.iso:
        return "iso-surface " + "".join(f"{name} = {level:g}" for name, level in view.iso.items())
    return ", ".join(view.surface or ())
