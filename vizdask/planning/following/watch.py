"""Looking at a case again and again, for the steps that its solver has finished.

A look asks after a fixed number of files. The case is listed again only when it has changed.
"""

import itertools
import math
import statistics
import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vizdask._util.files import refresh
from vizdask.errors import InputError, Place
from vizdask.planning.cases.solution import file_times
from vizdask.planning.following.state import Sighting, Window
from vizdask.sources import open_case
from vizdask.sources.model import Source, Step
from vizdask.sources.remarks import remarks_to
from vizdask.sources.versions import stamp_text

_NEWEST = 3  # steps that may be in the solver's hands when the watch begins
_PROBED = 8  # at each look: as many of the newest steps, and as many others in turn
QUIET_S = 1.0  # after which a step that may yet get more fields counts
_LONGEST_QUIET_S = 60.0
_LONG_AGO_S = 600.0
_FILE_CLOCK_S = 1.1  # a file system may give two changes within a second the same time
_LONGEST_RELISTING_S = 10.0
_SILENT_INTERVALS, _LEAST_SILENCE_S, _FIRST_STEPS_S = 10, 30.0, 3600.0
_PROBLEM_PATIENCE_S = 5.0  # an index that is being written cannot be read for a moment


def silence_allowed_s(interval: float | None) -> float:
    """After which the solver is taken to have stopped, and its job is given back."""
    return max(_SILENT_INTERVALS * interval, _LEAST_SILENCE_S) if interval else _FIRST_STEPS_S


class _Probe(NamedTuple):
    """The field that the solver wrote first, which is also the first to show a restart."""

    field: str
    written: int


@dataclass
class _Unfinished:
    step: Step
    replaces: _Probe | None = None
    is_known: bool = False  # it has only gained fields
    times: dict[str, int] = field(default_factory=dict)
    changed_at: float = -math.inf
    whole: set[str] = field(default_factory=set)


class CaseWatch:
    def __init__(self, path: Path, parts: Sequence[str], clouds: Sequence[str] = ()) -> None:
        self.source: Source | InputError = Place(path).error("it has not been looked at.")
        self.steps: list[Step] = []  # those that the case has, whole
        self.fields: Collection[str] = ()  # that must be whole; none stands for all
        self.end_time: float | None = None
        self.active_at = self.step_at = time.monotonic()  # any sign of the solver; a whole step
        self._path, self._parts, self._clouds = path, parts, clouds
        self._probes: dict[str, _Probe | None] = {}
        self._unfinished: dict[str, _Unfinished] = {}
        self._recent: deque[tuple[Step, set[str]]] = deque(maxlen=2)  # with their fields
        self._arrivals: deque[int] = deque(maxlen=4)
        self._stamps: list[str] = []
        self._list_at, self._failed_at, self._turn = 0.0, math.inf, 0
        self._changed_from: float | None = None

    @property
    def interval(self) -> float | None:
        """The seconds that the solver usually takes for a step."""
        gaps = [(b - a) / 1e9 for a, b in itertools.pairwise(self._arrivals) if b > a]
        return statistics.median_high(gaps) if gaps else None

    @property
    def is_being_written(self) -> bool:
        return bool(self._unfinished)

    @property
    def is_at_work(self) -> bool:
        """By its files' times, so a case that was solved long ago never is."""
        age_s = time.time() - max(self._arrivals, default=0) / 1e9
        return age_s < silence_allowed_s(self.interval)

    def sighting(self, window: Window) -> Sighting:
        steps = list(filter(window.holds, self.steps))
        return Sighting(self.source, steps, window, self.is_at_work)

    def look(self) -> float | None:
        """Returns the earliest time that has been written since the last look, if any has.

        That is infinite where something has changed that no earlier plan rests on.
        """
        now, self._changed_from = time.monotonic(), None
        if self._has_new_listing(now) or now >= self._list_at:
            self._list(now)
        if not isinstance(source := self.source, InputError):
            try:
                with remarks_to(lambda _: None):  # planning makes them again
                    self._probe(source, now)
                    self._judge(source, now)
            except (InputError, OSError):  # a purge has overtaken the look
                self._list_at = now
        return self._changed_from

    def _note_change(self, step_time: float = math.inf) -> None:
        known = math.inf if self._changed_from is None else self._changed_from
        self._changed_from = min(known, step_time)

    def _has_new_listing(self, now: float) -> bool:
        paths = [] if isinstance(self.source, InputError) else self.source.listings()
        for path in paths:
            refresh(path)
        before, self._stamps = self._stamps, list(map(stamp_text, paths))
        if before != self._stamps:
            self.active_at = now
        return before != self._stamps

    def _list(self, now: float) -> None:
        before, remarks, quiet_s = self.source, list[str](), now - self.active_at
        self._list_at = now + min(quiet_s / 2, _LONGEST_RELISTING_S)
        try:
            with remarks_to(remarks.append):
                source = open_case(self._path, self._parts, self._clouds)
        except InputError as error:
            self._failed_at = min(self._failed_at, now)
            if isinstance(before, InputError) or now - self._failed_at > _PROBLEM_PATIENCE_S:
                self.source, self._list_at = error, now + min(quiet_s / 2, _FILE_CLOCK_S)
                if str(error) != str(before):
                    self._note_change()
            return
        self.source, self._failed_at, self.end_time = source, math.inf, source.end_time()
        if isinstance(before, InputError):
            self._note_change()
        self._take_in(source, is_first=not (self._probes or self._unfinished))
        if not (self._unfinished or remarks):  # a remark may be of a file that is half written
            self._list_at = self.active_at + _FILE_CLOCK_S if quiet_s < _FILE_CLOCK_S else math.inf

    def _take_in(self, source: Source, is_first: bool) -> None:
        listed = source.steps()
        if is_first:
            self._probes = dict.fromkeys(step.name for step in listed[:-_NEWEST])
            for step in listed[-2 * _NEWEST : -_NEWEST]:
                self._accept(step, file_times(source, step))
        self._probes = {s.name: self._probes[s.name] for s in listed if s.name in self._probes}
        self._unfinished = {
            step.name: self._unfinished.get(step.name) or _Unfinished(step)
            for step in listed
            if step.name not in self._probes
        }
        self.steps = [step for step in listed if step.name in self._probes]

    def _probe(self, source: Source, now: float) -> None:
        """Finds the steps that are being written again, or are getting more fields."""
        older = max(len(self.steps) - _PROBED, 0)
        self._turn = self._turn + _PROBED if self._turn + _PROBED < older else 0
        in_turn = self.steps[self._turn : min(self._turn + _PROBED, older)]
        for step in [*in_turn, *self.steps[older:]]:
            if not (probe := self._probes[step.name]):
                self._probes[step.name] = _first_written(file_times(source, step))
            elif (written := source.written(probe.field, step)) not in (probe.written, 0):
                if self._shares_the_newest_file(source, step, probe.field):
                    self._probes[step.name] = probe._replace(written=written)
                else:
                    self._reopen(_Unfinished(step, replaces=probe), now)
        for step, fields in self._recent:
            if step.name in self._probes and (found := source.fields(step)) > fields:
                fields.update(found)
                self._reopen(_Unfinished(step, is_known=True), now)

    def _shares_the_newest_file(self, source: Source, step: Step, name: str) -> bool:
        """As where all steps are in one, whose time then says nothing of the earlier ones."""
        if source.has_field_files or (newest := source.steps()[-1]) == step:
            return False
        return source.written(name, newest) == source.written(name, step)

    def _reopen(self, unfinished: _Unfinished, now: float) -> None:
        del self._probes[unfinished.step.name]
        self.steps.remove(unfinished.step)
        self._unfinished[unfinished.step.name] = unfinished
        self._list_at = self.active_at = now

    def _judge(self, source: Source, now: float) -> None:
        """Steps count in their order. One that stays unfinished behind a whole one is damaged."""
        waiting = sorted(self._unfinished.values(), key=lambda each: each.step.time)
        for each in waiting:
            if (times := file_times(source, each.step)) != each.times:
                each.whole &= {name for name in times if times[name] == each.times.get(name)}
                each.times, each.changed_at = times, now
                self._list_at = self.active_at = now
        held: list[_Unfinished] = []
        for each in waiting:
            if not self._is_finished(source, each, each is not waiting[-1], now):
                held.append(each)
                continue
            if any(now - other.changed_at < self._patience_s for other in held):
                return
            for done in [*held, each]:
                del self._unfinished[done.step.name]
                self._accept(done.step, done.times, done.is_known)
                self._note_change(math.inf if done.is_known else done.step.time)
                self.steps = sorted([*self.steps, done.step], key=lambda step: step.time)
            held, self.step_at = [], now

    @property
    def _patience_s(self) -> float:
        """For a file that should come."""
        return min(max(2 * QUIET_S, (self.interval or 0) / 2), _LONGEST_QUIET_S)

    def _is_finished(self, source: Source, each: _Unfinished, has_later: bool, now: float) -> bool:
        step, times = each.step, each.times
        if not any(times.values()):
            return False
        is_old = time.time() - max(times.values()) / 1e9 > _LONG_AGO_S
        is_left = is_old or (has_later and not each.replaces)
        if not is_left and now - each.changed_at < self._wait_s(source, each):
            return False
        for name in (times.keys() & self.fields or times.keys()) - each.whole:
            if not (step.time == 0 and name in source.templates(step)):
                if source.why_incomplete(name, step):
                    return False
                each.whole.add(name)
        return True

    def _wait_s(self, source: Source, each: _Unfinished) -> float:
        """How long its files must have stood still. That is no time if nothing more is expected."""
        times = each.times
        # Other formats may write in place, with nothing to tell that they have ended.
        least = 0.0 if source.has_field_files else 0.1
        if each.replaces:
            halfway = (each.replaces.written + max(times.values())) / 2
            return least if min(times.values()) > halfway else self._patience_s
        if each.is_known or not self._recent:
            return QUIET_S
        (before, fields), with_mesh = self._recent[-1], source.steps_with_mesh()
        lacking = {name for name in fields if not times.get(name)}
        if lacking.intersection(self.fields or lacking) or (
            before.name in with_mesh and each.step.name not in with_mesh
        ):
            return self._patience_s
        return QUIET_S if lacking else least

    def _accept(self, step: Step, times: dict[str, int], is_known: bool = False) -> None:
        self._probes[step.name] = probe = _first_written(times)
        if probe and step.time and not is_known:  # start conditions say nothing of later steps
            self._recent.append((step, set(times)))
            self._arrivals.append(probe.written)


def _first_written(times: dict[str, int]) -> _Probe | None:
    return next((_Probe(*pair) for pair in times.items() if pair[1]), None)
