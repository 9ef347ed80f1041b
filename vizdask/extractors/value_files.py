"""How one layer's values at one step lie in files: as runs of rows, so that a few can be read."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array, between, joined

_RUN_BYTES = 4 * 2**20


def add_values(file: ArrayWriter, prefix: str, layer: int, parts: Sequence[Array]) -> None:
    """After any that the layer has already."""
    names = (f"{prefix}/{layer}/{number}" for number in itertools.count())
    free = (name for name in names if name not in file.index)
    sizes = np.cumsum([p.nbytes for p in parts])
    for _, run in itertools.groupby(
        zip(sizes // _RUN_BYTES, parts, strict=True), lambda each: each[0]
    ):
        arrays = [part for _, part in run]
        file.add(next(free), arrays[0] if len(arrays) == 1 else np.concatenate(arrays))


def read_values(files: Sequence[ArrayFile], step: str, layer: int, places: Array | None) -> Array:
    """At these rising places, or else all. `files` are those of all the groups."""
    parts, start = [], 0
    for file, name in _runs(files, step, layer):
        end = start + file.length(name)
        own = None if places is None else places[between(places, start, end)]
        if own is None or len(own) == end - start:
            parts.append(file[name])
        elif len(own):
            parts.append(file[name].take(own - start if start else own, axis=0))
        start = end
    return joined(parts)


def _runs(files: Sequence[ArrayFile], step: str, layer: int) -> Iterator[tuple[ArrayFile, str]]:
    for file in files:
        names = (f"{file.meta['entries'][step]}/{layer}/{number}" for number in itertools.count())
        yield from ((file, name) for name in itertools.takewhile(file.__contains__, names))
