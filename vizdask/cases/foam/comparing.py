"""Whether two copies of a case hold the same values at a step, however each is decomposed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vizdask.arrays import Array
from vizdask.cases.foam import mesh
from vizdask.cases.foam.fields import open_field, read_info
from vizdask.cases.foam.files import File
from vizdask.cases.foam.labels import read_cells
from vizdask.cases.foam.layouts import Layout
from vizdask.cases.foam.listing import field_names
from vizdask.cases.foam.parser import existing
from vizdask.errors import InputError

_ROUNDING = 2e-5  # one copy may be text, which has six digits by default
_CELLS_COMPARED = 256  # of one piece
_BYTES_COMPARED = 256 << 20  # of one step; then no further field is opened


class Copy:
    """One region of a layout, at one time."""

    def __init__(self, layout: Layout, region: str, time: float) -> None:
        self._layout, self._region, self._time = layout, region, time
        self._step = layout.names[time]
        self.ranks = range(layout.ranks or 1)

    def fields(self, drawable: dict[str, bool]) -> set[str]:
        return field_names(self._layout, self._region, self._step, drawable)

    def file(self, name: str, rank: int = 0) -> File:
        return self._layout.field(self._region, self._step, name).file(rank)

    def cells(self, rank: int) -> int:
        return mesh.count_cells(self._mesh(rank))

    def addresses(self, rank: int) -> Array:
        """The numbers that a rank's cells have in the whole mesh, as `decomposePar` notes them."""
        owner = self._mesh(rank).owner
        return read_cells(replace(owner, path=owner.path.with_name("cellProcAddressing")))

    def values(self, name: str, rank: int, cells: Array) -> Array:
        order, count = np.argsort(cells), self.cells(rank)
        with open_field(self.file(name, rank), count) as field:
            return field.at_cells(count, cells[order])[np.argsort(order)]

    def moments(self, name: str) -> Array:
        total = np.zeros(1)
        for rank in self.ranks:
            count = self.cells(rank)
            with open_field(self.file(name, rank), count) as field:
                total = total + field.moments(count)
        return total

    def _mesh(self, rank: int) -> mesh.MeshFiles:
        return self._layout.mesh_files(self._region, rank, self._time)


_Match = tuple[int, Array, int, Array]  # a rank and its cells in one copy, and in the other


def compare(
    one: Layout, other: Layout, time: float, drawable: dict[str, bool]
) -> dict[tuple[str, str], bool]:
    """Whether each field agrees, by region and name. Unreadable ones are left out."""
    one, other = sorted((one, other), key=lambda layout: -layout.ranks)
    agrees, size = dict[tuple[str, str], bool](), 0
    for region in sorted(one.meshes.keys() & other.meshes.keys()):
        finer, coarser = Copy(one, region, time), Copy(other, region, time)
        matches = []
        with suppress(InputError):
            matches = list(_matches(finer, coarser, is_whole=not other.ranks))
        for name in sorted(finer.fields(drawable) & coarser.fields(drawable)):
            if size > _BYTES_COMPARED and len(agrees) > 1:
                return agrees
            with suppress(InputError, OSError):  # such as one that is being written
                if read_info(finer.file(name)).association == "cell":
                    size += existing(coarser.file(name).path).stat().st_size * len(coarser.ranks)
                    agrees[region, name] = _agree(finer, coarser, name, matches)
    return agrees


def _matches(finer: Copy, coarser: Copy, is_whole: bool) -> Iterator[_Match]:
    """Cells of the first, middle and last piece, and where the other copy has them."""
    for rank in sorted({0, len(finer.ranks) // 2, finer.ranks[-1]}):
        addresses = finer.addresses(rank)
        cells = np.arange(0, len(addresses), len(addresses) // _CELLS_COMPARED + 1)
        if len(addresses) != finer.cells(rank):
            continue  # they are those of an earlier mesh
        if is_whole:
            yield rank, cells, 0, addresses[cells]
            continue
        for holder in coarser.ranks:
            _, here, there = np.intersect1d(
                addresses[cells], coarser.addresses(holder), return_indices=True
            )
            if len(here):
                yield rank, cells[here], holder, there
                break


def _agree(finer: Copy, coarser: Copy, name: str, matches: list[_Match]) -> bool:
    if not matches:  # the cells cannot be paired, so sums over all of them are compared
        one, other = finer.moments(name), coarser.moments(name)
        return one.shape == other.shape and np.allclose(one, other, _ROUNDING, 0, equal_nan=True)
    for rank, cells, holder, theirs in matches:
        if theirs.max(initial=-1) >= coarser.cells(holder):
            return False
        one, other = finer.values(name, rank, cells), coarser.values(name, holder, theirs)
        if one.shape != other.shape or not np.allclose(one, other, _ROUNDING, 0, equal_nan=True):
            return False
    return True
