"""Which of PLOT3D's variants a file is. It does not say, so it is the one that fits its size."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.formats.plot3d.streams import Stream

Shape = tuple[int, ...]  # points along i, j and perhaps k

_MOST_BLANK = 1 << 22


@dataclass(frozen=True)
class Block:
    stream: Stream
    shape: Shape
    start: int  # of its values
    variables: int
    real_size: int
    has_blanks: bool = False
    conditions: int | None = None  # where its Mach number, angle, Reynolds number and time lie
    species: int = 0  # of OVERFLOW's

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape) * self._point_size

    @property
    def time(self) -> float:
        assert self.conditions is not None
        return float(self.stream.reals(self.conditions, 4, self.real_size)[3])

    def values(self, variable: int) -> Array:
        places = self._places(variable)
        return np.concatenate([self.stream.reals(at, n, self.real_size) for at, n in places])

    def blanks(self) -> Array:
        return np.concatenate(
            [self.stream.integers(at, n) for at, n in self._places(self.variables)]
        )

    @property
    def _point_size(self) -> int:
        return self.variables * self.real_size + self.has_blanks * self.stream.integer_size

    def _places(self, variable: int) -> list[tuple[int, int]]:
        """A record holds all variables of a whole block, or of one plane of constant k."""
        records, count = self.stream.records, math.prod(self.shape[:2])
        following = bisect(records, self.start)
        starts = range(self.start, self.end, count * self._point_size)
        if list(records[following : following + len(starts)]) != [*starts[1:], self.end]:
            starts, count = starts[:1], math.prod(self.shape)
        return [(start + variable * count * self.real_size, count) for start in starts]


def grid_in(stream: Stream) -> Iterator[list[Block]]:
    """`1 3 4` is one block in 2D, or a plane in 3D, of the same size if one of them is blanked."""
    headers = [(axes, *header) for axes in (3, 2) for header in _headers(stream, axes)]
    for has_blanks, (axes, shapes, at), size in product((True, False), headers, stream.real_sizes):
        blocks: list[Block] = []
        for shape in shapes:
            start = blocks[-1].end if blocks else at
            blocks.append(Block(stream, shape, start, axes, size, has_blanks))
        if _fits(stream, at, blocks) and (not has_blanks or _are_blanks(blocks)):
            yield blocks


def _are_blanks(blocks: list[Block]) -> bool:
    """Each is 0, 1, or the number of a block or a kind of wall. Coordinates are far larger."""
    ends = np.array([(b.min(), b.max()) for b in map(Block.blanks, blocks)], np.float64)
    return bool(0 < np.abs(ends).max() < _MOST_BLANK)


def solution_in(stream: Stream, shapes: Sequence[Shape]) -> Iterator[list[Block]]:
    axes, whole = len(shapes[0]), stream.integer_size
    for (found, at), size in product(_headers(stream, axes), stream.real_sizes):
        if found != list(shapes):
            continue
        variants = [(at, axes + 2, 0, 4 * size)]
        # OVERFLOW adds how many variables and species it has, and further conditions.
        counts = stream.integers(at, 2).tolist()
        if len(counts) == 2 and counts[0] >= axes + 2 and 0 <= counts[1] <= counts[0]:
            variants.append(
                (at + 2 * whole, counts[0], counts[1], (13 + max(counts[1], 2)) * size + whole)
            )
        for first, variables, species, lead in variants:
            blocks: list[Block] = []
            for shape in shapes:
                start = blocks[-1].end if blocks else first
                block = Block(stream, shape, start + lead, variables, size, False, start, species)
                blocks.append(block)
            if _fits(stream, first, blocks):
                yield blocks


def functions_in(stream: Stream, shapes: Sequence[Shape]) -> Iterator[list[Block]]:
    for (rows, at), size in product(_headers(stream, len(shapes[0]) + 1), stream.real_sizes):
        if [row[:-1] for row in rows] == list(shapes):
            blocks: list[Block] = []
            for *shape, variables in rows:
                start = blocks[-1].end if blocks else at
                blocks.append(Block(stream, tuple(shape), start, variables, size))
            if _fits(stream, at, blocks):
                yield blocks


def _headers(stream: Stream, columns: int) -> Iterator[tuple[list[Shape], int]]:
    """With a count of blocks and without: each block's sizes, and where they end."""
    whole = stream.integer_size
    for at in (whole, 0):
        count = sum(stream.integers(0, 1).tolist()) if at else 1
        end = at + count * columns * whole
        if (
            count > 0
            and end < stream.size
            and (sizes := stream.integers(at, count * columns)).min() > 0
        ):
            yield [*map(tuple, sizes.reshape(count, columns).tolist())], end


def _fits(stream: Stream, header_end: int, blocks: list[Block]) -> bool:
    ends = {header_end, *(block.end for block in blocks)}
    return stream.ends_at(blocks[-1].end) and (not stream.records or ends <= set(stream.records))
