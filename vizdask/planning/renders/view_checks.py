"""Checking a view against the case, before anything is submitted."""

from fnmatch import fnmatchcase

import numpy as np

from vizdask.config.campaign.load import CampaignFile
from vizdask.errors import suggest
from vizdask.mesh.model_checks import why_incomplete_model
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.render.camera import check_camera
from vizdask.render.layout import SMALLEST_ANNOTATED
from vizdask.sources.model import Source
from vizdask.sources.planes import bounds_if_missed

_MOST_CELLS_MEASURED = 20_000_000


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
    for plane in dict.fromkeys(
        [*view.planes()[:1], *view.planes()[-1:]] if view.sweep else view.planes()
    ):
        origin, normal = map(np.array, plane)
        for copy in (copy.inverse() for copy in copies_of(view)):
            if (bounds := bounds_if_missed(case, copy.apply(origin), copy.matrix @ normal)) is None:
                break
        if bounds is None:
            continue
        bounds = np.round(bounds, 3 - int(np.log10(np.ptp(bounds, axis=0).max() or 1))) + 0.0
        spans = ", ".join(
            f"{a} from {lo:g} to {hi:g}" for a, lo, hi in zip("xyz", *bounds, strict=True)
        )
        raise source.place("views", name, view.kind).error(
            f"the plane lies outside the mesh of {case.path}, which spans {spans}. Move it inside."
        )


def check_model(source: CampaignFile, name: str, case: SourceIndex) -> None:
    """A larger mesh is checked once a task has found its bounds."""
    view = source.campaign.views[name]
    if (view.mirror or view.clip) and case.source and case.cell_counts[0] <= _MOST_CELLS_MEASURED:
        outline = case.outline()
        if outline and (why := why_incomplete_model(view, outline.bounds, case.path)):
            is_own = why[0] != "mirror" or view.mirror != source.campaign.mirror
            raise source.place(*("views", name) * is_own, why[0]).error(why[1])


def part_names(source: CampaignFile, name: str, case: SourceIndex) -> tuple[str, ...]:
    """The regions or blocks that a view's `parts` choose."""
    chosen = set[str]()
    for number, pattern in enumerate(source.campaign.views[name].parts or ()):
        if not (found := {p for p in case.parts if p == pattern or fnmatchcase(p, pattern)}):
            raise source.place("views", name, "parts", number).error(
                f"{case.path} has no part '{pattern}'. {suggest(pattern, case.parts)}"
            )
        chosen |= found
    return tuple(sorted(chosen))


def patch_names(source: CampaignFile, name: str, key: str, case: SourceIndex) -> tuple[str, ...]:
    """The patches that a `surface`, `body` or `outline` chooses, by name or by group."""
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
