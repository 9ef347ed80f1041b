"""Logs that OpenFOAM's `postProcess` wrote. They have the names that a second solve would use."""

import functools
import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from vizdask.sources.tables.runs import series_of, start_of_log

# postProcess works from the rounded values in the steps' files. Of a row's largest value:
_ROUNDING, _TOLERANCE = 2e-5, 1e-3
_OF_THE_CHANGE = 0.01  # since the first row, for values such as 1e5 Pa that hardly change
_VAST = 1e30  # as a probe outside the mesh reads
_LONGEST_ROW = 4_000_000


def repeats(files: Sequence[Path]) -> list[Path]:
    """Those that add nothing to another log, and would only hide it."""

    @functools.cache
    def end_of(path: Path) -> float:
        return _time(_rows_around(path, math.inf)[0])

    def is_repeat(path: Path) -> bool:
        others = [each for each in files if each != path and series_of(each) == series_of(path)]
        if not others:
            return False
        earliest, end = min(map(start_of_log, others)), end_of(path)
        if end == math.inf:  # postProcess leaves a bare header if it lacks a field
            return start_of_log(path) == earliest and path.stem != series_of(path)
        return earliest <= _time(_rows_around(path, -math.inf)[1]) and any(
            _skips_and_agrees(path, end, other)
            for other in others
            if start_of_log(other) < end <= end_of(other)
        )

    return list(filter(is_repeat, files))


def _skips_and_agrees(path: Path, end: float, other: Path) -> bool:
    """Whether it skips rows of the other on the way to its last row, and agrees with it."""
    start = start_of_log(path)
    before, (their_before, theirs) = _rows_around(path, end)[0], _rows_around(other, end)
    since = _time(before) if before else start if start < end else -math.inf
    if not since < _time(their_before) < end == _time(theirs):
        return False
    their_first = _rows_around(other, -math.inf)[1]
    rows = (_rows_around(path, time)[1] for time in (_time(their_first), end))
    pairs = ((row, _rows_around(other, _time(row))[1]) for row in rows)
    return all(_agree(*pair, their_first) for pair in pairs if _time(pair[0]) == _time(pair[1]))


def _agree(row: Sequence[bytes], theirs: Sequence[bytes], their_first: Sequence[bytes]) -> bool:
    def distance(one: Sequence[bytes]) -> float:
        pairs = zip(_values(one), _values(theirs), strict=False)
        return max((abs(a - b) for a, b in pairs), default=0.0)

    scale = max(map(abs, _values(theirs)), default=0.0)
    allowed = _ROUNDING * scale + _OF_THE_CHANGE * distance(their_first)
    return distance(row) <= min(allowed, _TOLERANCE * scale)


def _rows_around(path: Path, time: float) -> tuple[list[bytes], list[bytes]]:
    """The last row before that time and the next, found without reading the file through."""
    with suppress(OSError), path.open("rb") as file:
        offsets = range(path.stat().st_size)
        found = bisect_left(offsets, time, key=lambda offset: _time(_row_after(file, offset)))
        return _row_after(file, found - 1) if found else [], _row_after(file, found)
    return [], []


def _row_after(file: BinaryIO, offset: int) -> list[bytes]:
    file.seek(offset)
    lines = iter(lambda: file.readline(_LONGEST_ROW), b"")
    next(lines, None)
    for line in lines:
        if not line.endswith(b"\n"):
            break
        if line.strip() and not line.startswith(b"#"):
            return line.replace(b"(", b" ").replace(b")", b" ").split()
    return []


def _time(row: Sequence[bytes]) -> float:
    with suppress(ValueError, IndexError):
        return float(row[0])
    return math.inf


def _values(row: Sequence[bytes]) -> list[float]:
    values = []
    for cell in row[1:]:
        with suppress(ValueError):
            if abs(value := float(cell)) < _VAST:
                values.append(value)
    return values
