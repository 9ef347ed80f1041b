"""Checking a view against the case, before anything is submitted."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.values import Point
from vizdask.config.yamlfile import Keys
from vizdask.errors import suggest
from vizdask.extractors.streamlines import in_words, seeds_of
from vizdask.mesh.model_checks import why_incomplete_model
from vizdask.mesh.piece import Patch
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.renders.layers import LayerSource
from vizdask.render.camera import check_camera
from vizdask.render.layout import SMALLEST_ANNOTATED
from vizdask.sources.clouds import POSITIONS, cloud_field
from vizdask.sources.model import Outline, Source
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


def leave_out(source: CampaignFile, view: str, why: str, notes: list[str]) -> None:
    """A variable that does not suit a view is an error only if the view lists it."""
    if source.campaign.views[view].variables:
        raise source.place("views", view, "variables").error(f"{why}. Remove it.")
    notes.append(f"{view}: {why}; it is left out.")


def check_plane(given: LayerSource, case: Source) -> None:
    view = given.layer
    for plane in dict.fromkeys(
        [*view.planes()[:1], *view.planes()[-1:]] if view.sweep else view.planes()
    ):
        origin, normal = map(np.array, plane)
        for copy in (copy.inverse() for copy in copies_of(view)):
            if (bounds := bounds_if_missed(case, copy.apply(origin), copy.matrix @ normal)) is None:
                break
        if bounds is None:
            continue
        raise given.place(view.kind).error(_outside("the plane", case.path, bounds))


def _outside(subject: str, case: Path, bounds: Array) -> str:
    bounds = np.round(bounds, 3 - int(np.log10(np.ptp(bounds, axis=0).max() or 1))) + 0.0
    ends = zip("xyz", *bounds, strict=True)
    spans = ", ".join(f"{axis} from {low:g} to {high:g}" for axis, low, high in ends)
    return f"{subject} lies outside the mesh of {case}, which spans {spans}. Move it inside."


def check_model(given: LayerSource, case: SourceIndex) -> None:
    """A larger mesh is checked once a task has found its bounds."""
    view = given.layer
    if not ((view.mirror or view.clip or view.seeds) and (outline := _cheap_outline(case))):
        return
    if why := why_incomplete_model(view, outline.bounds, case.path):
        raise given.place(why[0]).error(why[1])
    if _moves(case):
        return  # it may move to where the seeds are
    seeds = [np.array(images) for images in seeds_of(view)]
    outside = [n for n, own in enumerate(seeds) if not _is_within(own, outline.bounds)]
    # A line of seeds may reach beyond the mesh, as it may pass through a body.
    if outside and view.seeds and (view.seeds.points or len(outside) == len(seeds)):
        subject = (
            f"the seed {in_words(seeds[outside[0]][0])}" if view.seeds.points else "every seed"
        )
        raise given.place("seeds", "points", outside[0]).error(
            _outside(subject, case.path, outline.bounds)
        )


def check_probes(given: LayerSource, case: SourceIndex) -> None:
    """By the mesh's bounds. A task finds those that lie in a body."""
    view = given.source.campaign.views[given.view]
    is_new = case.source and not (case.is_growing and case.chosen[1:])  # it reads all points
    if not ((view.probes or view.line) and is_new and not _moves(case)):
        return
    places: dict[Keys, list[Point]] = {
        ("probes", name): [point] for name, point in (view.probes or {}).items()
    }
    places |= {("line",): view.line.positions()} if view.line else {}
    for keys, points in places.items() if (outline := _cheap_outline(case)) else ():
        images = np.concatenate(
            [copy.inverse().apply(np.array(points)) for copy in copies_of(view)]
        )
        if outline and not _is_within(images, outline.bounds):
            subject = (
                "the line" if view.line else f"the probe '{keys[-1]}' at {in_words(points[0])}"
            )
            raise given.place(*keys).error(_outside(subject, case.path, outline.bounds))


def _cheap_outline(case: SourceIndex) -> Outline | None:
    return case.outline() if case.source and case.cell_counts[0] <= _MOST_CELLS_MEASURED else None


def _moves(case: SourceIndex) -> bool:
    return case.mesh_version(case.steps[0].name) != case.mesh_version(case.steps[-1].name)


def _is_within(points: Array, bounds: Array) -> bool:
    """Whether any of them is."""
    low, high = bounds + 1e-6 * np.ptp(bounds, axis=0).max() * np.array([[-1], [1]])
    return bool(((low <= points) & (points <= high)).all(axis=1).any())


def check_cloud(given: LayerSource, case: SourceIndex) -> None:
    cloud = given.layer.particles or ""
    if cloud_field(cloud, POSITIONS) not in case.names(case.chosen):
        live = [step for step in case.chosen if case.is_readable(step.name)][-1:]
        known = set[str]().union(*(case.source.cloud_names(s) for s in live if case.source))
        fix = suggest(cloud, known) if known else "It has no particles at its last chosen step."
        raise given.place("particles").not_yet(f"{case.path} has no cloud '{cloud}'. {fix}")


def part_names(given: LayerSource, case: SourceIndex) -> tuple[str, ...]:
    """The regions or blocks that a view's `parts` choose."""
    chosen = set[str]()
    for number, pattern in enumerate(given.layer.parts or ()):
        if not (found := {p for p in case.parts if p == pattern or fnmatchcase(p, pattern)}):
            raise given.place("parts", number).error(
                f"{case.path} has no part '{pattern}'. {suggest(pattern, case.parts)}"
            )
        chosen |= found
    return tuple(sorted(chosen))


def patch_names(given: LayerSource, key: str, case: SourceIndex) -> tuple[str, ...]:
    """The patches that a key chooses: by name, by group, or as those of a region."""
    value = getattr(given.layer, key)
    patterns = (value.patch if value and key == "seeds" else value) or ()
    patches, chosen = case.patches if patterns else [], set[str]()
    for index, pattern in enumerate(patterns):
        found = {p.name for p in patches if p.name == pattern or fnmatchcase(p.name, pattern)}
        found = found or {p.name for p in patches if pattern in p.groups and "/" not in pattern}
        if not (found := found or _of_regions(pattern, patches)):
            known = [word for patch in patches for word in (patch.name, *patch.groups)]
            raise given.place(key, index).error(
                f"{case.path} has no patch '{pattern}'. {suggest(pattern, known)}"
            )
        chosen |= found
    return tuple(sorted(chosen))


def _of_regions(pattern: str, patches: Sequence[Patch]) -> set[str]:
    counts = Counter(patch.name for patch in patches)
    return {
        group if counts[patch.name] > 1 else patch.name
        for patch in patches
        for group in patch.groups
        if "/" in group
        if any(n == pattern or fnmatchcase(n, pattern) for n in (group, group.partition("/")[0]))
    }
