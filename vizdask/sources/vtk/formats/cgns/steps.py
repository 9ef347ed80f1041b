"""A file's times, and the zones, grids, solutions and motions that each of them has."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizdask.errors import Place
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.formats.cgns.motion import Motion, motion_of
from vizdask.sources.vtk.formats.cgns.node import Node

GRID, SOLUTION, MOTION = "GridCoordinates_t", "FlowSolution_t", "RigidGridMotion_t"

_NULL = "Null"
_FIRST_GRID = "GridCoordinates"
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]\d+)?")
_MOST_UNLISTED_STEPS = 100_000


@dataclass(frozen=True)
class ZoneState:
    base: str
    zone: str
    grid: str
    solutions: tuple[str, ...]
    motion: Motion | None


Steps = dict[float, tuple[ZoneState, ...]]


def steps_of(root: Node) -> Steps:
    """In rising order. A base keeps its state until its own next step."""
    bases = [_base_steps(base) for base in root.labelled("CGNSBase_t")]
    times = sorted({time for base in bases for time in base if time is not None}) or [0.0]
    steps: Steps = dict.fromkeys(times, ())
    for base in bases:
        own = sorted(time for time in base if time is not None)
        for time in times:
            steps[time] += base[own[max(bisect(own, time) - 1, 0)] if own else None]
    return steps


def _base_steps(base: Node) -> dict[float | None, tuple[ZoneState, ...]]:
    zones, history = base.labelled("Zone_t"), base.first("BaseIterativeData_t")
    times, iterations = _times(history) if history else ([], [])
    if not times:
        times = iterations = _numbers_of_solutions(zones)
    count = max(len(times), 1)
    states: list[list[ZoneState]] = [[] for _ in range(count)]
    listed = _zone_steps(history, count) if history else {}
    for zone in zones:
        active = listed.get(zone.name, []) if listed else list(range(count))
        chooser = _Chooser(zone, count, active, iterations)
        chosen = zip(chooser.grids(), chooser.solutions(), chooser.motions(base), strict=True)
        for step, state in zip(active, chosen, strict=True):
            states[step].append(ZoneState(base.name, zone.name, *state))
    if not times:
        return {None: tuple(states[0])}
    is_pointed = any(zone.first("ZoneIterativeData_t") for zone in zones)
    has_values = any(state.solutions for state in states[0])
    if count > 1 and has_values and not is_pointed and all(each == states[0] for each in states):
        remark(f"{base.path}: it lists {count} times but holds one solution, taken as the last.")
        return {times[-1]: tuple(states[0])}
    if len(set(times)) < count:
        remark(f"{base.path}: some times are stored twice, so the later values are used.")
    return dict(zip(times, map(tuple, states), strict=True))


def _times(history: Node) -> tuple[list[float], list[float]]:
    """And the iterations, which stand in for times that are missing or all the same."""
    times, iterations = (history.numbers(n).tolist() for n in ("TimeValues", "IterationValues"))
    declared = np.nan_to_num(history.data()).ravel().tolist()
    count = int(declared[0]) if declared else len(times or iterations)
    if len(set(times)) < min(len(set(iterations)), 2):
        times = iterations
    times = times or [*map(float, range(min(count, _MOST_UNLISTED_STEPS)))]
    return times[: max(count, 0)], iterations[: max(count, 0)]


def _zone_steps(history: Node, count: int) -> dict[str, list[int]]:
    """Empty if every zone is in every step."""
    steps: dict[str, list[int]] = {}
    if pointers := history.children.get("ZonePointers"):
        names, shape, used = (
            pointers.words(),
            pointers.data().shape,
            history.numbers("NumberOfZones"),
        )
        width = shape[1] if len(shape) == 3 else len(names) // count
        if not width or len(names) < width * count:
            raise pointers.error(f"does not list the zones of {count} steps")
        for step in range(count):
            row = names[step * width : (step + 1) * width]
            for name in set(row[: int(used[step])] if step < len(used) else row):
                steps.setdefault(name.rpartition("/")[2], []).append(step)
    return steps


def _series(zone: Node) -> list[list[str]]:
    """Solutions that have a field in common, at the same location, cannot be of one step."""
    series: list[tuple[set[tuple[str, ...]], list[str]]] = []
    for solution in zone.labelled(SOLUTION):
        place = solution.first("GridLocation_t")
        location = place.words() if place else ["Vertex"]
        fields = {(*location, array.name) for array in solution.labelled("DataArray_t")}
        known = next((each for each in series if not each[0].isdisjoint(fields)), None)
        if known:
            known[0].update(fields)
            known[1].append(solution.name)
        elif fields:
            series.append((fields, [solution.name]))
    return [names for _, names in series]


def _numbers(names: Sequence[str]) -> list[float]:
    """The last in each name, or none unless they all differ."""
    numbers = [float(found[-1]) for name in names if (found := _NUMBER.findall(name))]
    return numbers if len(set(numbers)) == len(names) and np.isfinite(numbers).all() else []


def _numbers_of_solutions(zones: Sequence[Node]) -> list[float]:
    many = [zone for zone in zones if len(zone.labelled(SOLUTION)) > 1]
    numbers = sorted(_numbers(max(_series(many[0]), key=len, default=[]))) if many else []
    if len(numbers) < 2:
        return []
    remark(f"{many[0].path}: it stores no times, so the numbers of its solutions stand for them.")
    return numbers


@dataclass(frozen=True)
class _Chooser:
    """For each step that a zone is in: by its pointers, or else by the order of its nodes."""

    zone: Node
    count: int
    active: list[int]
    iterations: list[float]

    def grids(self) -> list[str]:
        names = [grid.name for grid in self.zone.labelled(GRID)]
        first = _FIRST_GRID if _FIRST_GRID in names or not names else names[0]
        if pointed := self._pointed("GridCoordinates", names):
            if lost := set(pointed[0]) - {*names, _NULL, ""}:
                raise self.zone.error(f"lacks the grid '{min(lost)}', to which it points")
            return [name if name in names else first for name in pointed[0]]
        others = [name for name in names if name != first]
        found = self._in_order(names) or (self.count > 1 and self._in_order(others))
        return found or [first] * len(self.active)

    def solutions(self) -> list[tuple[str, ...]]:
        names = {solution.name for solution in self.zone.labelled(SOLUTION)}
        columns = self._pointed("FlowSolution", names)
        named = {name for column in columns for name in column}
        for series in _series(self.zone) if not named >= names else ():
            if not named.isdisjoint(series):
                continue
            if found := self._in_order(series * len(self.active) if len(series) == 1 else series):
                columns.append(found)
            elif named:
                remark(f"{self.zone.path}: no step points to '{series[0]}', so it is left out.")
            elif self.count == 1:
                remark(f"{self.zone.path}: of solutions with the same fields, the first is drawn.")
                columns.append(series[:1] * len(self.active))
            elif self.active:
                raise Place(self.zone.path).error(
                    f"zone '{self.zone.name}' has {len(series)} solutions for {len(self.active)} "
                    "steps, and nothing says which is whose. Write FlowSolutionPointers."
                )
        rows = ({column[row] for column in columns} & names for row in range(len(self.active)))
        return [tuple(sorted(row)) for row in rows]

    def motions(self, base: Node) -> list[Motion | None]:
        motions = {
            node.name: motion_of(base, self.zone, node) for node in self.zone.labelled(MOTION)
        }
        names = [*motions]
        pointed = self._pointed("RigidGridMotion", names)
        chosen = pointed[0] if pointed else self._in_order(names)
        if not chosen and len(names) > 1 and self.active:
            raise Place(self.zone.path).error(
                f"zone '{self.zone.name}' has {len(names)} rigid motions for {len(self.active)} "
                "steps, and nothing says which is whose. Write RigidGridMotionPointers."
            )
        chosen = chosen or (names or [_NULL]) * len(self.active)
        rates = ("RigidVelocity", "RigidRotationRate")
        if (
            len(chosen) > 1
            and len(names) == 1
            and any(self.zone.children[names[0]].numbers(rate).any() for rate in rates)
        ):
            remark(
                f"{self.zone.path}: zone '{self.zone.name}' moves, but only one place is stored."
            )
        return [motions.get(name) for name in chosen]

    def _pointed(self, kind: str, known: Sequence[str] | set[str]) -> list[list[str]]:
        """Some exporters write pointers to nothing, which are passed over."""
        history, columns = self.zone.first("ZoneIterativeData_t"), []
        for name, node in history.children.items() if history else ():
            if name.startswith(kind) and name.endswith("Pointers"):
                words = [word.rpartition("/")[2] for word in node.words()]
                if len(words) != len(self.active):
                    words += [_NULL] * self.count
                    words = [words[step] for step in self.active]
                if not set(words).isdisjoint(known):
                    columns.append(words)
        return columns

    def _in_order(self, names: list[str]) -> list[str]:
        """Empty if they do not go with the steps."""
        numbers = _numbers(names)
        by_number = dict(zip(numbers, names, strict=False))
        if len(names) == len(self.active):
            return [by_number[number] for number in sorted(numbers)] if numbers else names
        wanted = [self.iterations[step] for step in self.active if step < len(self.iterations)]
        if len(wanted) == len(self.active) > 1 and by_number.keys() >= set(wanted):
            return [by_number[number] for number in wanted]
        return []
