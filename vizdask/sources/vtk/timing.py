"""A result's steps: their times, and the files that hold each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import DamagedFileError, Place
from vizdask.sources.model import TIMELESS, Step
from vizdask.sources.remarks import remark
from vizdask.sources.vtk import reader_process
from vizdask.sources.vtk.file_format import DataFile, Timeline
from vizdask.sources.vtk.finding import FoundResult
from vizdask.sources.vtk.formats import find_format, xml_times
from vizdask.sources.vtk.indexes import COMPOSITE, PARTITIONED, Entries, leaves
from vizdask.sources.vtk.loading import stored_time, timeline
from vizdask.sources.vtk.step_files import StepFiles

_FILES_TRIED = 3


@dataclass(frozen=True)
class _Steps:
    files: dict[float, StepFiles]
    is_timed: bool = True
    is_static: bool = False


def steps_of(found: FoundResult) -> tuple[dict[Step, StepFiles], bool]:
    """Also whether the mesh never changes."""
    time, entries = found.timetable[0]
    folder = found.path.parent
    if found.is_numbered:
        steps = _numbered(found)
    elif time is not None:
        steps = _listed(found)
    else:
        steps = _joined(found, list(_timelines(found)))
    if not steps.files:
        return {TIMELESS: StepFiles(folder, entries)}, False
    times = sorted(steps.files)
    named = zip(times, _names(times), strict=True)
    return {Step(t, name, steps.is_timed): steps.files[t] for t, name in named}, steps.is_static


def _listed(found: FoundResult) -> _Steps:
    folder = found.path.parent
    # A series may list steps that have been purged.
    firsts = [files[0][1] for _, files in found.timetable]
    sample = next((name for name in firsts if stamp(folder / name)), firsts[0])
    if find_format(sample) and (count := len(_timeline(folder / sample).times)) > 1:
        raise Place(found.path).error(
            f"{sample} has {count} steps of its own. Name one such file at a time."
        )
    return _Steps({t or 0.0: StepFiles(folder, files) for t, files in found.timetable})


def _joined(found: FoundResult, timelines: list[tuple[Entries, Timeline]]) -> _Steps:
    """Files that know their own times. Each goes on where the one before it ends."""
    folder = found.path.parent
    files = {
        own.times[n]: StepFiles(folder, entries, place, own.fields[n] if own.fields else None)
        for entries, own in timelines
        for n, place in enumerate(own.places or range(len(own.times)))
    }
    if len(files) < sum(len(own.times) for _, own in timelines):
        remark(f"{found.path}: some times are stored twice, so the later values are used.")
    return _Steps(files, is_static=all(own.is_static for _, own in timelines))


def _timelines(found: FoundResult) -> Iterator[tuple[Entries, Timeline]]:
    for number, (_, entries) in enumerate(found.timetable):
        try:
            yield entries, _timeline(found.path.parent / entries[0][1])
        except DamagedFileError as error:
            if not number:
                raise
            remark(f"{error} Its steps are left out.")


def _numbered(found: FoundResult) -> _Steps:
    folder = found.path.parent
    paths = [folder / entries[0][1] for _, entries in found.timetable]
    stored = [StepFiles(folder, entries) for _, entries in found.timetable]
    own, first_time = _first_sound(paths)
    if len(own.times) > 1:
        return _one_after_another(found)
    numbers = [number for number, _ in found.timetable if number is not None]
    times = {} if first_time is None else _stored_times(found, paths)
    # A steady solver gives all its iterations the same time.
    is_timed = 2 * len(set(times.values())) > len(times)
    if not numbers and not (is_timed and all(a < b for a, b in pairwise(times.values()))):
        raise Place(found.path).error(
            "its files do not differ by exactly one number, so their order is unclear. "
            "Narrow the pattern, or list them in a .pvd file."
        )
    if not is_timed:
        return _Steps(dict(zip(numbers, stored, strict=True)), is_timed=False)
    if len(set(times.values())) < len(times):
        remark(f"{found.path}: some files store the same time, so the later one is used.")
    return _Steps({time: stored[place] for place, time in times.items()})


def _first_sound(paths: list[Path]) -> tuple[Timeline, float | None]:
    """It decides whether the files store times, so that this holds while a solver adds more."""
    for path in paths[:_FILES_TRIED]:
        try:
            return _timeline(path), _time_in(path)
        except DamagedFileError:
            continue  # it fails the frames that need it
    return Timeline(), None


def _stored_times(found: FoundResult, paths: list[Path]) -> dict[int, float]:
    """By the place of each file. Empty unless all that are sound store one."""
    times, errors = {}, []
    for place, path in enumerate(paths):
        try:
            time = _time_in(path)
        except DamagedFileError as error:
            errors.append(error)
            continue
        if time is None:
            remark(f"{found.path}: {path.name} stores no time, so the files' numbers are used.")
            return {}
        times[place] = time
    for problem in errors:
        remark(f"{problem} Its time is unknown, so it is left out.")
    return times


def _one_after_another(found: FoundResult) -> _Steps:
    """Only the step at which a restart begins may be in two files: others are other results."""
    timelines = list(_timelines(found))
    spans = [own.times for _, own in timelines if own.times]
    if any(min(later) < max(earlier) for earlier, later in pairwise(spans)):
        raise Place(found.path).error(
            "its files have several steps each, and their times overlap. Name one such file."
        )
    return _joined(found, timelines)


def _first_leaf(path: Path) -> Path | None:
    return next((leaf.path for leaf in leaves(DataFile(path))), None)


def _timeline(path: Path) -> Timeline:
    if path.suffix.lower() in PARTITIONED + COMPOSITE:
        leaf = _first_leaf(path)
        return Timeline(xml_times.steps_in(leaf)) if leaf and stamp(leaf) else Timeline()
    format = find_format(path.name)
    if format is None or not format.has_times:
        return Timeline()
    return reader_process.ask(timeline, DataFile(path))


def _time_in(path: Path) -> float | None:
    if path.suffix.lower() in PARTITIONED + COMPOSITE:
        time = xml_times.time_in(path)
        return _time_in(leaf) if time is None and (leaf := _first_leaf(path)) else time
    return reader_process.ask(stored_time, DataFile(path), is_brief=True)


def _names(times: list[float]) -> list[str]:
    """As short as keeps them apart."""
    for digits in range(6, 18):
        names = [f"{t:.0f}" if t % 1 == 0 and abs(t) < 1e15 else f"{t:.{digits}g}" for t in times]
        if len(set(names)) == len(names):
            break
    return names
