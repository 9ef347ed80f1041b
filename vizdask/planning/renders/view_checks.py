"""Checking a view against the case, before anything is submitted."""

from fnmatch import fnmatchcase

import numpy as np

from vizdask.config.campaign.load import CampaignFile
from vizdask.errors import suggest
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.render.camera import check_camera
from vizdask.render.layout import SMALLEST_ANNOTATED
from vizdask.sources.model import Source
from vizdask.sources.planes import bounds_if_missed


def check_picture(source: CampaignFile) -> None:
    campaign = source.campaign
    width, height = campaign.size
    if "mp4" in campaign.formats and (width % 2 or height % 2):
        raise source.place("size").error(
            f"an MP4 needs an even width and height. Use [{width // 2 * 2}, {height // 2 * 2}]."
        )
    if "mp4" in campaign.formats and not _has_encoder():
        raise source.place("formats").error(
            "this build of PyAV has no x264 encoder. Install its wheel, or set 'formats: [png]'."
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


def _has_encoder() -> bool:
    import av  # FFmpeg is large, and PNGs need none of it

    return "libx264" in av.codecs_available


def check_plane(source: CampaignFile, name: str, case: Source) -> None:
    view = source.campaign.views[name]
    for plane in dict.fromkeys(view.planes()[:1] + view.planes()[-1:]):
        bounds = bounds_if_missed(case, *map(np.array, plane))
        if bounds is None:
            continue
        bounds = np.round(bounds, 3 - int(np.log10(np.ptp(bounds, axis=0).max() or 1))) + 0.0
        spans = ", ".join(
            f"{a} from {lo:g} to {hi:g}" for a, lo, hi in zip("xyz", *bounds, strict=True)
        )
        raise source.place("views", name, view.kind).error(
            f"the plane lies outside the mesh of {case.path}, which spans {spans}. Move it inside."
        )


def patch_names(source: CampaignFile, name: str, key: str, case: SourceIndex) -> tuple[str, ...]:
    """The patches that the patterns of a `surface` or `body` choose, by name or by group."""
    patterns = getattr(source.campaign.views[name], key) or ()
    patches = case.patches if patterns else []
    chosen: set[str] = set()
    for index, pattern in enumerate(patterns):
        found = {p.name for p in patches if p.name == pattern or fnmatchcase(p.name, pattern)}
        found = found or {patch.name for patch in patches if pattern in patch.groups}
        if not found:
            known = [word for patch in patches for word in (patch.name, *patch.groups)]
            raise source.place("views", name, key, index).error(
                f"{case.path} has no patch '{pattern}'. {suggest(pattern, known)}"
            )
        chosen |= found
    return tuple(sorted(chosen))
