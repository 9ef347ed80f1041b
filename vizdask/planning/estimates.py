"""The memory model's terms for each kind of task, and the size of extracts."""

from collections.abc import Sequence
from dataclasses import dataclass

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.units import MB
from vizdask.planning.extraction.shapes import Shape
from vizdask.tasks.drawing.specs import POLYGONS_AT_ONCE

# Python, NumPy and the kernel compiler at work; with FFmpeg; with an OpenGL driver.
_PROCESS, _WITH_VIDEO, _WITH_OPENGL = 140 * MB, 160 * MB, 230 * MB
_MESH_BYTES_PER_CELL = 125  # points, faces, owners and neighbours of a hexahedral mesh
_MAP_BYTES_PER_PIXEL = 16
_MOST_IN_GROUP = 1_000_000
_CUT_CELLS = 4  # times cells ** (2/3): refinement gathers where the slices are


@dataclass(frozen=True)
class Sizes:
    cells: int
    largest_piece: int
    pixels: int = 0
    planes: int = 1  # or copies

    @property
    def polygons(self) -> int:
        """Of a slice or a surface."""
        return min(int(_CUT_CELLS * self.cells ** (2 / 3)), self.cells)

    @property
    def mesh_bytes(self) -> int:
        return self.largest_piece * _MESH_BYTES_PER_CELL


def sizes_of(shape: Shape, pixels: int = 0) -> Sizes:
    return Sizes(*shape.index.cell_counts, pixels, shape.extractor.layer_count)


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


def for_compile(sizes: Sizes, *, iso: bool, derived: bool) -> Estimate:
    cut = Sizes(sizes.largest_piece, sizes.largest_piece).polygons
    if iso:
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


def for_draw(
    sizes: Sizes, *, iso: bool, is_mapped: bool, lic: bool, delta: bool, video: bool
) -> Estimate:
    polygons = sizes.polygons * sizes.planes
    seen = min(polygons, sizes.pixels)
    frame = (12 + 40 * lic + 4 * delta + 12 * video) * sizes.pixels
    maps = (_MAP_BYTES_PER_PIXEL * sizes.pixels + 80 * seen) * (3 if delta else 1)
    if iso:
        maps, frame = 0, frame + 50 * sizes.pixels + 900 * min(3 * polygons, POLYGONS_AT_ONCE)
    else:
        frame += 60 * seen + (
            0 if is_mapped else (50 * sizes.pixels + 500 * polygons) * (1 + delta)
        )
    process = _WITH_OPENGL if iso or lic else _WITH_VIDEO if video else _PROCESS
    encoder = 20 * video * sizes.pixels
    return Estimate(maps_bytes=maps + encoder, per_thread_bytes=frame, process_bytes=process)


def for_join() -> Estimate:
    return Estimate(process_bytes=_PROCESS)


def for_command(cells: int) -> Estimate:
    """Until it has been measured, a command is taken to load the case as ParaView would."""
    return Estimate(cells * _MESH_BYTES_PER_CELL, 5.5, process_bytes=256 * MB)
