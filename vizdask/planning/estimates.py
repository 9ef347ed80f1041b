"""The memory model's terms for each kind of task, and the size of extracts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.units import MB
from vizdask.extractors import Extractor, Form
from vizdask.extractors.streamlines import CELLS_KEPT
from vizdask.extractors.volume import voxel_count
from vizdask.planning.extraction.shapes import Shape
from vizdask.tasks.drawing.specs import POLYGONS_AT_ONCE

# Python, NumPy and the kernel compiler at work; with FFmpeg; with an OpenGL driver.
_PROCESS, _WITH_VIDEO, _WITH_OPENGL = 140 * MB, 160 * MB, 230 * MB
_MESH_BYTES_PER_CELL = 125  # points, faces, owners and neighbours of a hexahedral mesh
_MAP_BYTES_PER_PIXEL = 16
_FRAGMENT_BYTES = 90
_MOST_IN_GROUP = 1_000_000
_CELLS_PER_PROBE = 6  # of those that it reads, beyond what a slice has for each polygon
_CUT_CELLS = 4  # times cells ** (2/3): refinement gathers where the slices are


@dataclass(frozen=True)
class Sizes:
    cells: int
    largest_piece: int
    pixels: int = 0
    planes: int = 1  # or copies
    form: Form = "surface"
    points: int | None = None  # of probes

    @property
    def polygons(self) -> int:
        """Of a slice or a surface. Lines and particles are taken to have as many points."""
        if self.points is not None:
            return _CELLS_PER_PROBE * self.points
        if self.form == "volume":
            return int(voxel_count(self.cells))
        return min(int(_CUT_CELLS * self.cells ** (2 / 3)), self.cells)

    @property
    def mesh_bytes(self) -> int:
        return self.largest_piece * _MESH_BYTES_PER_CELL


def sizes_of(shape: Shape) -> Sizes:
    extractor = shape.extractor
    cells, largest = shape.index.cell_counts
    return Sizes(cells, largest, 0, extractor.layer_count, extractor.FORM, extractor.most_points)


def geometry_bytes(sizes: Sizes) -> int:
    return 120 * sizes.polygons * sizes.planes


def values_bytes(sizes: Sizes, components: int) -> int:
    """Of one field at one step."""
    return 12 * components * sizes.polygons * sizes.planes


def for_index(sizes: Sizes) -> Estimate:
    return Estimate(sizes.mesh_bytes, 1, process_bytes=_PROCESS)


def for_scan(sizes: Sizes, *, derived: bool) -> Estimate:
    """`derived` is true of a field that needs the mesh, such as a gradient."""
    per_thread = (250 if derived else 50) * sizes.largest_piece
    data = sizes.mesh_bytes * derived
    return Estimate(data, 3, 50 * sizes.largest_piece, per_thread, process_bytes=_PROCESS)


def for_compile(sizes: Sizes, extractor: Extractor, *, derived: bool) -> Estimate:
    cut = Sizes(sizes.largest_piece, sizes.largest_piece).polygons
    if extractor.FORM == "points":
        return Estimate(sizes.mesh_bytes, 1, 0, 150 * sizes.polygons, process_bytes=_PROCESS)
    if extractor.FORM == "volume":
        return Estimate(sizes.mesh_bytes, 3, 450 * sizes.polygons, process_bytes=_PROCESS)
    if extractor.FORM == "probes":
        return Estimate(sizes.mesh_bytes, 2, 3000 * sizes.polygons, process_bytes=_PROCESS)
    if extractor.FORM == "sums":
        per_thread = (400 if derived else 200) * sizes.largest_piece
        return Estimate(sizes.mesh_bytes, 3 + 2 * derived, 0, per_thread, process_bytes=_PROCESS)
    if extractor.FORM == "lines":  # it keeps some pieces besides the one at hand
        kept = (300 + 250 * derived) * min(sizes.cells - sizes.largest_piece, CELLS_KEPT)
        per_thread = (250 if derived else 70) * sizes.largest_piece + 20 * MB
        return Estimate(sizes.mesh_bytes, 3 + 2 * derived, kept, per_thread, process_bytes=_PROCESS)
    if extractor.followed:
        per_thread = (250 if derived else 40) * sizes.largest_piece + 1000 * cut
        return Estimate(sizes.mesh_bytes, 3 + 2 * derived, 0, per_thread, process_bytes=_PROCESS)
    return Estimate(sizes.mesh_bytes, 1, 500 * cut * sizes.planes, process_bytes=_PROCESS)


def for_extract(shapes: Sequence[Sizes], components: int, *, derived: bool) -> Estimate:
    """A task takes a share of the pieces, but a plane may lie within one share."""
    rows = sum(min(sizes.polygons, _MOST_IN_GROUP) * sizes.planes for sizes in shapes)
    data, per_thread = shapes[0].mesh_bytes * derived, 4 * MB + 30 * components * rows
    return Estimate(data, 2, 50 * rows, per_thread, process_bytes=_PROCESS)


def for_map(sizes: Sizes) -> Estimate:
    maps = 50 * sizes.pixels + 300 * sizes.polygons * sizes.planes
    return Estimate(maps_bytes=maps, process_bytes=_PROCESS)


def for_reduce(sizes: Sizes) -> Estimate:
    return Estimate(maps_bytes=200 * sizes.polygons, process_bytes=_PROCESS)


def for_aim(cut: Sequence[Sizes]) -> Estimate:
    """`cut` are the layers with an `only`, which it has to evaluate."""
    largest = max((sizes.polygons * sizes.planes for sizes in cut), default=0)
    return Estimate(maps_bytes=200 * POLYGONS_AT_ONCE + 500 * largest, process_bytes=_PROCESS)


def for_draw(sizes: Sizes, *, is_mapped: bool, lic: bool, delta: bool, video: bool) -> Estimate:
    polygons = sizes.polygons * sizes.planes
    seen = min(polygons, sizes.pixels)
    frame = (12 + 40 * lic + 4 * delta + 12 * video) * sizes.pixels + 60 * seen
    frame += 0 if is_mapped else (50 * sizes.pixels + 500 * polygons) * (1 + delta)
    maps = (_MAP_BYTES_PER_PIXEL * sizes.pixels + 80 * seen) * (3 if delta else 1)
    process = _WITH_OPENGL if lic else _WITH_VIDEO if video else _PROCESS
    encoder = 20 * video * sizes.pixels
    return Estimate(maps_bytes=maps + encoder, per_thread_bytes=frame, process_bytes=process)


def for_scene(
    sizes: Sizes, layers: Sequence[tuple[Extractor, float, int]], *, lic: bool
) -> Estimate:
    """Each layer comes with its opacity, and its count of planes or copies."""
    maps, frame, rasterising = 20 * sizes.pixels, (40 + 40 * lic) * sizes.pixels, 0
    for extractor, opacity, copies in layers:
        polygons = replace(sizes, form=extractor.FORM).polygons
        if extractor.FORM == "volume":
            maps += 300 * polygons
            frame += (60 + 8 * copies) * polygons + 20 * sizes.pixels
            continue
        per_pixel = 0.3 if extractor.FORM != "surface" else 0.8 if opacity == 1 else 2
        fragments = per_pixel * sizes.pixels
        frame += int(_FRAGMENT_BYTES * fragments)
        if extractor.changes_with_time:
            rasterising = max(rasterising, 1700 * min(3 * polygons * copies, POLYGONS_AT_ONCE))
        else:
            maps += int(40 * fragments) + 500 * polygons * copies
    return Estimate(
        maps_bytes=maps, per_thread_bytes=frame + rasterising, process_bytes=_WITH_OPENGL
    )


def for_sample(sizes: Sizes) -> Estimate:
    """A large surface is taken in batches, but each of its parts is read whole."""
    polygons = min(sizes.polygons * sizes.planes, _MOST_IN_GROUP)
    return Estimate(
        maps_bytes=600 * polygons, per_thread_bytes=300 * polygons, process_bytes=_PROCESS
    )


def for_history(file_bytes: int) -> Estimate:
    """Rounded up, so that a growing file stays one kind of task."""
    return Estimate(maps_bytes=4 * 2 ** max(file_bytes, MB).bit_length(), process_bytes=_PROCESS)


def for_plot(pixels: int) -> Estimate:
    return Estimate(
        maps_bytes=60 * pixels, per_thread_bytes=12 * pixels, process_bytes=_WITH_OPENGL
    )


def for_join() -> Estimate:
    return Estimate(process_bytes=_PROCESS)


def for_command(cells: int) -> Estimate:
    """Until it has been measured, a command is taken to load the case as ParaView would."""
    return Estimate(cells * _MESH_BYTES_PER_CELL, 5.5, process_bytes=256 * MB)
