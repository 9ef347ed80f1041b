"""Logs that OpenFOAM's `postProcess` wrote. They have the names that a second solve would use."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from vizdask.sources.tables.runs import series_of, start_of_log

_TOLERANCE = 1e-3  # postProcess works from the rounded values in the steps' files
_VAST = 1e30  # as a probe outside the mesh reads
_LONGEST_ROW = 4_000_000


def repeats(files: Sequence[Path]) -> list[Path]:
    """Those that add nothing to another log, and would only hide it."""
    ends = {path: _time(_rows_around(path, math.inf)[0]) for path in files}

    def is_repeat(path: Path) -> bool:
        others = [each for each in files if each != path and series_of(each) == series_of(path)]
        earliest, end = min(map(start_of_log, others), default=math.inf), ends[path]
        if end == math.inf:  # postProcess leaves a bare header if it lacks a field
            return start_of_log(path) == earliest and path.stem != series_of(path)
        return earliest <= _time(_rows_around(path, -math.inf)[1]) and any(
            _skips_and_agrees(path, end, other)
            for other in others
            if start_of_log(other) < end <= ends[other]
        )

    return list(filter(is_repeat, files))


def _skips_and_agrees(path: Path, end: float, other: Path) -> bool:
    """Whether it skips rows of the other on the way to its last row, and agrees in that one."""
    start = start_of_log(path)
    (before, row), (their_before, theirs) = _rows_around(path, end), _rows_around(other, end)
    since = _time(before) if before else start if start < end else -math.inf
    if not since < _time(their_before) < end == _time(theirs):
        return False
    pairs = list(zip(_values(row), _values(theirs), strict=False))
    scale = max((abs(value) for _, value in pairs), default=0.0)
    return all(abs(ours - value) <= _TOLERANCE * scale for ours, value in pairs)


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
