"""The runs of a solver that wrote a function object's files, and their order."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from vizdask.sources.remarks import remark

_SECONDS_BETWEEN_COPIES = 5
_COPY_BYTES_PER_SECOND = 1e6
_TAIL_BYTES = 2**16

_Stats = Mapping[Path, os.stat_result]


def start_of(run: Path) -> float | None:
    """The time from which a run began, which its folder is named after."""
    return float(run.name) if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", run.name) else None


def series_of(path: Path) -> str:
    """OpenFOAM writes 100/force_100.dat if there already is a 100/force.dat."""
    return path.stem.removesuffix(f"_{path.parent.name}") if path.suffix == ".dat" else path.name


def oldest_first(files: Sequence[Path]) -> list[Path]:
    """By the files' times, and by their starts where those times are a copy's."""
    stats = {path: path.stat() for path in files}
    copied = {run for run in {path.parent for path in files} if _is_copied(run, stats)}
    by_time = sorted(files, key=lambda path: stats[path].st_mtime)
    batches = [by_time[:1]]
    for before, path in pairwise(by_time):
        if _is_later(path, before, stats) and not {before.parent, path.parent} <= copied:
            batches.append([])
        batches[-1].append(path)
    ordered = [path for batch in batches for path in _by_starts(batch)]
    for before, path in pairwise(ordered):
        if start_of_log(path) < start_of_log(before):
            remark(
                f"{before.parent} is left out, since the run from {path.parent.name} seems to "
                "have been made after it."
            )
    return ordered


def start_of_log(path: Path) -> float:
    return start_of(path.parent) or 0.0


def _original(path: Path) -> Path:
    """The file that was there first, which may be this one."""
    return path.with_stem(series_of(path)) if path.suffix == ".dat" else path


def _is_later(path: Path, other: Path, stats: _Stats) -> bool:
    """By more than a copy would leave between them."""
    slack = _SECONDS_BETWEEN_COPIES + stats[path].st_size / _COPY_BYTES_PER_SECOND
    return stats[path].st_mtime - stats[other].st_mtime > slack


def _is_copied(run: Path, stats: _Stats) -> bool:
    """A folder's time is when its last file was made. A solver writes on, and a copy does not."""
    own = [path for path in stats if path.parent == run]
    if any(_original(path) in stats and _is_later(path, _original(path), stats) for path in own):
        return False  # a second run that has only just begun
    last = max((stats[path] for path in own), key=lambda stat: stat.st_mtime)
    return abs(last.st_mtime - run.stat().st_mtime) < 1 + last.st_size / _COPY_BYTES_PER_SECOND


def _by_starts(files: Sequence[Path]) -> list[Path]:
    """A second run that has not come as far as a restart of the first was made after that."""
    starts = set(map(start_of_log, files))

    def order(path: Path) -> tuple[bool, float, bool, str]:
        start, first = start_of_log(path), _original(path)
        restart = min((other for other in starts if other > start), default=None)
        is_last = first != path and restart is not None and _reach(path) < restart <= _reach(first)
        return is_last, start, first != path, path.name

    return sorted(files, key=order)


def _reach(path: Path) -> float:
    """The time at which its next row would have come."""
    times = [start_of_log(path)]
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        for word in re.findall(rb"\n[ \t]*([^\s#]+)\s", file.read(_TAIL_BYTES)):
            with suppress(ValueError):
                if (time := float(word)) != times[-1]:
                    times.append(time)
    return 2 * times[-1] - times[-2] if times[1:] else times[0]
