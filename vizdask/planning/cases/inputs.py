"""A campaign's cases and steps, checked against what is on disk."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.units import listed
from vizdask.errors import InputError, NoStepError, NotYetError
from vizdask.planning.cases.constants import Constants, baseline_constants, constants_of
from vizdask.planning.cases.solution import check_solution, file_times, out_of_order
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.following.losses import unseen_steps
from vizdask.planning.following.state import Sighting, Window
from vizdask.planning.graph import Graph
from vizdask.sources import open_case
from vizdask.sources.model import TIMELESS, Step
from vizdask.sources.openfoam.case import is_foam
from vizdask.store.manifest import CaseRecord, Manifest
from vizdask.store.places import find_case, note_case

PREVIEW_STEPS = 6  # for the statistics of a preview


@dataclass(frozen=True)
class Inputs:
    """One case of the campaign, and the baseline."""

    name: str  # empty for a lone case
    case: SourceIndex
    baseline: SourceIndex | None
    steps: list[Step]  # the chosen ones
    labels: list[str]
    partners: list[Step | None]  # the baseline's step for each
    window: list[Step]  # the baseline's steps for statistics, which need no pairing
    planned: Window  # all of its steps, unless the run follows its solver
    constants: Constants  # the campaign's, with the case's own
    baseline_constants: Constants

    def numbered(self) -> Iterator[tuple[int, int]]:
        """For each step that gets a frame: the frame's number, and its place among `steps`."""
        since, first = self.planned.since, self.planned.position
        return enumerate((n for n, step in enumerate(self.steps) if step.time >= since), first)

    @property
    def prefix(self) -> str:
        return prefix_of(self.name)


def prefix_of(case_name: str) -> str:
    """What stands before a view's name in the paths of its outputs."""
    return f"{case_name}/" if case_name else ""


def describe_steps(steps: Sequence[Step]) -> str:
    if len(steps) == 1:
        return (
            "no time steps"
            if steps[0] == TIMELESS
            else f"1 step, at {steps[0].stamp(steps[0].name)}"
        )
    return f"{len(steps):,} steps from {steps[0].stamp(steps[0].name)} to {steps[-1].name}"


def open_inputs(source: CampaignFile, manifest: Manifest, graph: Graph) -> list[Inputs]:
    """Beside a solver, it leaves out the cases that have no step to draw yet."""
    campaign, opener, cases = source.campaign, _Opener(source, manifest, graph), {}
    for name, path in campaign.named_cases().items():
        with graph.unless_awaited():
            cases[name] = opener.open(("cases", name) if name else ("case",), path)
    baseline, found = None, []
    if campaign.baseline and campaign.needs_baseline:
        baseline, _ = opener.open(("baseline",), campaign.baseline)
    if (campaign.times.after == 0 or campaign.times.last) and not graph.following:
        cases = _without_false_results(source, cases, baseline, graph)
    same = [name for name, (case, _) in cases.items() if case is baseline]
    theirs = baseline_constants(source, same) if baseline else campaign.constants
    for name, (case, planned) in cases.items():
        with graph.unless_awaited():
            found.append(_choose_steps(source, name, case, baseline, planned, theirs))
    return found


def _without_false_results(
    source: CampaignFile,
    cases: dict[str, tuple[SourceIndex, Window]],
    baseline: SourceIndex | None,
    graph: Graph,
) -> dict[str, tuple[SourceIndex, Window]]:
    """Start conditions stand in for results only while no case has any."""
    wanted, own = source.campaign.times, [case for case, _ in cases.values()]
    every = dict.fromkeys(filter(None, [*own, baseline]))
    unstarted = [case for case in every if has_only_start_conditions(case.path, case.steps)]
    graph.is_early, left_out = all(case in unstarted for case in own), []
    for case in unstarted:
        if graph.is_early:
            case.choose(wanted.model_copy(update={"after": None}))
        left_out += [case] * (case in own and not case.chosen and not graph.is_early)
        outcome = "it is left out" if case in left_out else "they are drawn"
        graph.warnings.append(f"{case.path} has only its start conditions, so {outcome}.")
    return {name: opened for name, opened in cases.items() if opened[0] not in left_out}


def stored_inputs(
    source: CampaignFile, manifest: Manifest, record: CaseRecord, constants: Constants
) -> Inputs:
    """A case as the store alone has it, whether or not it is still there."""
    (index := SourceIndex(None, manifest, record)).choose(source.campaign.times)
    if not index.steps:
        raise NotYetError(f"The store has no step of {index.path}.")
    return replace(_choose_steps(source, "", index, None, Window(), {}), constants=constants)


def _choose_steps(
    source: CampaignFile,
    name: str,
    case: SourceIndex,
    baseline: SourceIndex | None,
    planned: Window,
    of_baseline: Constants,
) -> Inputs:
    if not (steps := _chosen(source, case)):
        first, last = case.steps[0].name, case.steps[-1].name
        span = "has yet to reach them" if case.is_growing else f"runs from {first} to {last}"
        raise NoStepError(
            f"{source.place('times')}: no step is chosen. The case {name}{' ' * bool(name)}{span}."
        )
    partners, window = list[Step | None](), list[Step]()
    if baseline:
        partners = partners_of(source, case, baseline, steps)
        if source.campaign.pair == "index" or len(baseline.steps) == 1:
            window = list(dict.fromkeys(filter(None, partners)))
        else:
            window = _chosen(source, baseline)
    labels = times.labels([step.time for step in steps])
    constants = constants_of(source, name), of_baseline
    return Inputs(name, case, baseline, steps, labels, partners, window, planned, *constants)


def partners_of(
    source: CampaignFile, case: SourceIndex, baseline: SourceIndex, steps: Sequence[Step]
) -> list[Step | None]:
    """The baseline's step for each of these. `times` does not limit them, except for `last`."""
    rule = source.campaign.pair
    if len(baseline.steps) == 1:
        return [baseline.steps[0]] * len(steps)
    if source.campaign.times.last and set(steps) <= set(case.chosen):
        from_the_end = dict(zip(case.chosen[::-1], baseline.chosen[::-1], strict=False))
        return [from_the_end.get(step) for step in steps]
    theirs = baseline.seen if rule == "index" else baseline.steps
    known, numbers = [step.time for step in theirs], {s: n for n, s in enumerate(case.seen)}
    paired = (times.pair(step.time, numbers[step], known, rule) for step in steps)
    return [None if n is None else baseline.by_name.get(theirs[n].name) for n in paired]


def is_another_time(step: Step, partner: Step) -> bool:
    return partner != TIMELESS and times.find([partner.time], step.time) is None


def _chosen(source: CampaignFile, index: SourceIndex) -> list[Step]:
    return thinned(index.chosen) if source.is_preview else index.chosen


def thinned(steps: list[Step]) -> list[Step]:
    """For a preview."""
    return steps[:: -math.ceil(len(steps) / PREVIEW_STEPS) or -1][::-1]


def has_only_start_conditions(case: Path, steps: Sequence[Step]) -> bool:
    return [step.time for step in steps] == [0] and is_foam(case)


class _Opener:
    def __init__(self, source: CampaignFile, manifest: Manifest, graph: Graph) -> None:
        self._source, self._manifest, self._graph = source, manifest, graph
        self._parts, self._known = source.campaign.parts or (), dict[str, SourceIndex]()
        self._sightings = graph.following.sightings if graph.following else {}

    def open(self, keys: tuple[str, ...], name: str | None) -> tuple[SourceIndex, Window]:
        source = self._source
        if name is None:
            raise source.place().error("'case' is missing. Add the folder of the solver's result.")
        sighting = self._sightings.get(path := source.resolve(name))
        try:
            index: SourceIndex | None = self._live(path, sighting)
        except InputError as error:
            if sighting or not (index := self._archived(path, error)):
                said = f"{source.document.heading(keys)}: " * (not source.is_bare)
                raise NotYetError(f"{said}{error}") from None
        assert index
        if not index.steps:
            raise NoStepError(
                f"{source.place(*keys)}: {index.path} has no time steps. Run the solver."
            )
        return self._known.setdefault(index.id, index), sighting.window if sighting else Window()

    def _live(self, path: Path, sighting: Sighting | None) -> SourceIndex:
        case = (
            sighting.source
            if sighting
            else open_case(path, self._parts, self._source.campaign.clouds())
        )
        if isinstance(case, InputError):
            raise InputError(str(case))
        graph, manifest, wanted = self._graph, self._manifest, self._source.campaign.times
        record = note_case(manifest, [case.path, path], self._parts, self._source.folder)
        if record.id in self._known:
            return self._known[record.id]
        steps = sighting.steps if sighting else case.steps()
        graph.warnings += check_solution(case, steps, manifest, record, graph.force)
        graph.lost[case.path] += unseen_steps(record, steps, wanted)
        index = SourceIndex(case, manifest, record, steps if sighting else None)
        if sighting and wanted.last:  # any step may turn out to be among the last
            wanted = wanted.model_copy(update={"last": None, "every": 1})
        chosen = index.choose(wanted, sighting.window.since if sighting else -math.inf)
        live = [step for step in chosen if index.is_readable(step.name)]
        graph.warnings += out_of_order(case, record, live)
        if sighting:  # so that it is known what a step had, should it be purged unread
            new = (step for step in live if step.name not in record.written)
            manifest.note(record.id, written={step.name: file_times(case, step) for step in new})
        if lost := index.without_mesh:
            graph.warnings.append(
                f"{case.path}: t = {listed(list(lost))} had the mesh of t = {min(lost.values())}, "
                "which is gone, so only what was extracted is drawn. "
                "--force takes the mesh that is left."
            )
        return index

    def _archived(self, path: Path, error: InputError) -> SourceIndex | None:
        record = find_case(self._manifest, path, self._parts, self._source.folder)
        if not record or not (index := SourceIndex(None, self._manifest, record)).steps:
            return None
        why = f"The case cannot be read ({error})" if path.exists() else f"{path} is gone"
        self._graph.warnings.append(f"{why}, so only its extracts are drawn.")
        index.choose(self._source.campaign.times)
        return index
