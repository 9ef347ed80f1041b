"""The memory model's terms for each kind of task, from the sizes that planning knows."""

from collections.abc import Iterable
from dataclasses import dataclass

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.units import MB

# Python, NumPy and the kernel compiler at work; with FFmpeg; with an OpenGL driver.
_PROCESS, _WITH_VIDEO, _WITH_OPENGL = 140 * MB, 180 * MB, 350 * MB
_MESH_BYTES_PER_CELL = 125  # points, faces, owners and neighbours of a hexahedral mesh
_MAP_BYTES_PER_PIXEL = 16
_CUT_CELLS = 4  # times cells ** (2/3): refinement gathers where the slices are


@dataclass(frozen=True)
class Sizes:
    cells: int
    largest_piece: int
    pixels: int
    planes: int = 1  # of a sweep

    @property
    def polygons(self) -> int:
        """Of a slice or a surface."""
        return min(int(_CUT_CELLS * self.cells ** (2 / 3)), self.cells)

    @property
    def seen(self) -> int:
        """Values stored for each step. A sweep keeps also those that no pixel sees."""
        return self.polygons * self.planes if self.planes > 1 else min(self.polygons, self.pixels)


def for_compile(sizes: Sizes) -> Estimate:
    maps = 30 * sizes.pixels + 800 * sizes.polygons * sizes.planes
    return Estimate(sizes.largest_piece * _MESH_BYTES_PER_CELL, 1.05, maps, process_bytes=_PROCESS)


def for_extract(views: Iterable[Sizes]) -> Estimate:
    seen = sum(sizes.seen for sizes in views)
    return Estimate(
        maps_bytes=250 * seen, per_thread_bytes=4 * MB + 120 * seen, process_bytes=_PROCESS
    )


def for_survey(sizes: Sizes) -> Estimate:
    return Estimate(process_bytes=_PROCESS)


def for_reduce(sizes: Sizes) -> Estimate:
    return Estimate(maps_bytes=200 * sizes.seen, process_bytes=_PROCESS)


def for_contour(sizes: Sizes) -> Estimate:
    data = sizes.largest_piece * _MESH_BYTES_PER_CELL
    return Estimate(data, 3.6, 600 * sizes.polygons, process_bytes=_PROCESS)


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
