"""ParaView's collections. Files at the same time are its pieces, unless a rerun replaced them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from vizdask.errors import DamagedFileError
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.indexes import PvdEntry, Timetable, pvd_entries
from vizdask.sources.vtk.overlap import replaced_files

_MOST_COMPARED = 32  # more files than this that are listed evenly are pieces, and stay unopened
_TIMES_TRIED = 3

_Listed = tuple[int, PvdEntry]  # with its run: a new one starts where the time goes back


def read_pvd(path: Path) -> Timetable:
    steps: dict[float | None, list[_Listed]] = defaultdict(list)
    run, last = 0, None
    for entry in pvd_entries(path):
        if entry.time is not None:
            run, last = run + (last is not None and entry.time < last), entry.time
        steps[entry.time].append((run, entry))
    always = [entry for _, entry in _latest(steps.pop(None, []))]
    if not steps:
        return [(None, tuple((entry.name, entry.file) for entry in always))] if always else []
    kept = _without_reruns(path, steps)
    files = {t: {entry.file for _, entry in listed} for t, listed in steps.items()}
    if twice := [t for t, entries in kept.items() if files[t] - {e.file for e in entries}]:
        more = f" and {len(twice) - 1} more are" if twice[1:] else " is"
        remark(f"{path}: time {twice[0]:g}{more} listed twice, so the later files are used.")
    return [
        (time, tuple(dict.fromkeys((entry.name, entry.file) for entry in always + entries)))
        for time, entries in kept.items()
    ]


def _latest(listed: list[_Listed]) -> list[_Listed]:
    """Of each numbered part and each file, the last entry."""
    latest: dict[tuple[str, str], _Listed] = {}
    for run, entry in listed:
        is_numbered = entry.part is not None and entry.time is not None
        key = entry.name, f"{entry.part}" if is_numbered else f"/{entry.file}"
        latest.pop(key, None)
        latest[key] = run, entry
    return list(latest.values())


def _without_reruns(
    path: Path, steps: dict[float | None, list[_Listed]]
) -> dict[float | None, list[PvdEntry]]:
    """Times that are listed alike are judged by one of them."""
    latest = {time: _latest(listed) for time, listed in steps.items()}
    alike = defaultdict(list)
    for time, listed in latest.items():
        has_repeats = len(listed) < len(steps[time])
        alike[has_repeats, tuple((run, entry.name) for run, entry in listed)].append(time)
    kept = {}
    for (has_repeats, _), times in alike.items():
        replaced = _replaced(path, [latest[time] for time in times], has_repeats)
        for time in times:
            entries = [
                entry for place, (_, entry) in enumerate(latest[time]) if place not in replaced
            ]
            # Pieces keep their places from step to step, in whatever order a rerun listed them.
            names = {
                name: n for n, name in enumerate(dict.fromkeys(e.name for _, e in steps[time]))
            }
            kept[time] = sorted(entries, key=lambda entry: names[entry.name])
    return {time: kept[time] for time in steps}


def _replaced(path: Path, samples: Sequence[list[_Listed]], has_repeats: bool) -> set[int]:
    runs = [run for run, _ in samples[0]]
    if len(runs) > _MOST_COMPARED and len(set(runs)) in (1, len(runs)):
        return set()
    if has_repeats and len(set(runs)) > 1:  # a rerun may have fewer parts
        return set(_replaced_among(path, samples, [*range(len(runs))], runs.index(runs[-1])))
    by_name = defaultdict(list)
    for place, (_, entry) in enumerate(samples[0]):
        by_name[entry.name].append(place)
    groups = [places for places in by_name.values() if len(places) > 1]
    return {place for places in groups for place in _replaced_among(path, samples, places)}


def _replaced_among(
    path: Path, samples: Sequence[list[_Listed]], places: list[int], old: int = 0
) -> list[int]:
    for listed in [*samples[:1], *samples[:0:-1]][:_TIMES_TRIED]:
        try:
            files = [path.parent / listed[place][1].file for place in places]
            return [places[index] for index in replaced_files(files, old)]
        except DamagedFileError:
            continue
    # The earlier run's files may be deleted. Pieces are rarely listed so far apart.
    runs = [samples[0][place][0] for place in places]
    start = max((n for n, (a, b) in enumerate(pairwise(runs), 1) if a != b), default=0)
    is_gone = not any((path.parent / samples[0][p][1].file).exists() for p in places[:start])
    is_rest_there = all((path.parent / samples[0][p][1].file).exists() for p in places[start:])
    return places[:start] if is_gone and is_rest_there else []
