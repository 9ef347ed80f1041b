"""The memory model's terms for each kind of task, and the size of extracts."""

from collections.abc import Iterable
from dataclasses import dataclass

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.units import MB
from vizdask.planning.extraction.shapes import Shape

# Python, NumPy and the kernel compiler at work; with FFmpeg; with an OpenGL driver.
_PROCESS, _WITH_VIDEO, _WITH_OPENGL = 140 * MB, 180 * MB, 350 * MB
_MESH_BYTES_PER_CELL = 125  # points, faces, owners and neighbours of a hexahedral mesh
_MAP_BYTES_PER_PIXEL = 16
_CUT_CELLS = 4  # times cells ** (2/3): refinement gathers where the slices are


@dataclass(frozen=True)
class Sizes:
    cells: int
    largest_piece: int
    pixels: int = 0
    planes: int = 1  # of a sweep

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
    return Estimate(sizes.mesh_bytes, 1.5, process_bytes=_PROCESS)


def for_scan(sizes: Sizes) -> Estimate:
    per_thread = 60 * sizes.largest_piece
    return Estimate(maps_bytes=2 * per_thread, per_thread_bytes=per_thread, process_bytes=_PROCESS)


def for_compile(sizes: Sizes, *, iso: bool) -> Estimate:
    cut = Sizes(sizes.largest_piece, sizes.largest_piece).polygons
    if iso:
        per_thread = 40 * sizes.largest_piece + 1000 * cut
        return Estimate(sizes.mesh_bytes, 3, per_thread_bytes=per_thread, process_bytes=_PROCESS)
    return Estimate(sizes.mesh_bytes, 1.5, 800 * cut * sizes.planes, process_bytes=_PROCESS)


def for_extract(shapes: Iterable[Sizes], components: int) -> Estimate:
    rows = sum(sizes.polygons * sizes.planes for sizes in shapes)
    per_thread = 4 * MB + 40 * components * rows
    return Estimate(maps_bytes=50 * rows, per_thread_bytes=per_thread, process_bytes=_PROCESS)


def for_map(sizes: Sizes) -> Estimate:
    return Estimate(maps_bytes=60 * sizes.pixels + 200 * sizes.polygons, process_bytes=_PROCESS)


def for_reduce(sizes: Sizes) -> Estimate:
    return Estimate(maps_bytes=200 * sizes.polygons, process_bytes=_PROCESS)


def for_draw(sizes: Sizes, *, iso: bool, lic: bool, delta: bool, video: bool) -> Estimate:
    seen = min(sizes.polygons, sizes.pixels)
    maps = (_MAP_BYTES_PER_PIXEL * sizes.pixels + 80 * seen) * (3 if delta else 1)
    frame = (12 + 60 * lic + 4 * delta + 12 * video) * sizes.pixels + 150 * seen
    if iso or sizes.planes > 1:  # each frame has a map of its own
        frame += (50 * sizes.pixels + (6500 if iso else 800) * sizes.polygons) * (1 + delta)
    process = _WITH_OPENGL if iso or lic else _WITH_VIDEO if video else _PROCESS
    encoder = 30 * video * sizes.pixels
    return Estimate(maps_bytes=maps + encoder, per_thread_bytes=frame, process_bytes=process)


def for_join() -> Estimate:
    return Estimate(process_bytes=_PROCESS)


def for_command(cells: int) -> Estimate:
    """Until it has been measured, a command is taken to load the case as ParaView would."""
    return Estimate(cells * _MESH_BYTES_PER_CELL, 5.5, process_bytes=256 * MB)
