"""A campaign's cases and steps, checked against what is on disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.units import listed
from vizdask.errors import InputError
from vizdask.planning.cases.solution import check_solution, out_of_order
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.sources import open_case
from vizdask.sources.model import TIMELESS, Step
from vizdask.store.manifest import Manifest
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
    drawn: range  # the positions that get a frame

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


def open_inputs(
    source: CampaignFile, manifest: Manifest, warnings: list[str], force: bool = False
) -> list[Inputs]:
    campaign, opener = source.campaign, _Opener(source, manifest, warnings, force)
    cases = {
        name: opener.open(("cases", name) if name else ("case",), path)
        for name, path in campaign.named_cases().items()
    }
    baseline = None
    if campaign.baseline and any(v.needs_baseline for v in campaign.variables.values()):
        baseline = opener.open(("baseline",), campaign.baseline)
    return [_choose_steps(source, name, case, baseline) for name, case in cases.items()]


def _choose_steps(
    source: CampaignFile, name: str, case: SourceIndex, baseline: SourceIndex | None
) -> Inputs:
    if not (steps := _chosen(source, case)):
        first, last = case.steps[0].name, case.steps[-1].name
        raise source.place("times").error(
            f"no step is chosen. The case {name}{' ' * bool(name)}runs from {first} to {last}."
        )
    partners, window = list[Step | None](), list[Step]()
    if baseline:
        partners = partners_of(source, case, baseline, steps)
        if source.campaign.pair == "index" or len(baseline.steps) == 1:
            window = list(dict.fromkeys(filter(None, partners)))
        else:
            window = _chosen(source, baseline)
    labels = times.labels([step.time for step in steps])
    drawn = range(len(steps) - 1 if source.is_preview else 0, len(steps))
    return Inputs(name, case, baseline, steps, labels, partners, window, drawn)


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
    if source.is_preview:
        return index.chosen[:: -math.ceil(len(index.chosen) / PREVIEW_STEPS) or -1][::-1]
    return index.chosen


class _Opener:
    def __init__(
        self, source: CampaignFile, manifest: Manifest, warnings: list[str], force: bool
    ) -> None:
        self._source = source
        self._manifest = manifest
        self._warnings = warnings
        self._force = force
        self._parts, self._known = source.campaign.parts or (), dict[str, SourceIndex]()

    def open(self, keys: tuple[str, ...], name: str | None) -> SourceIndex:
        source = self._source
        if name is None:
            raise source.place().error("'case' is missing. Add the folder of the solver's result.")
        path = source.resolve(name)
        try:
            index: SourceIndex | None = self._live(path)
        except InputError as error:
            if not (index := self._archived(path, error)):
                place, what = source.place(*keys), ".".join(keys)
                raise error if source.is_bare else place.error(f"{what}: {error}") from None
        assert index
        if not index.steps:
            raise source.place(*keys).error(f"{index.path} has no time steps. Run the solver.")
        return self._known.setdefault(index.id, index)

    def _live(self, path: Path) -> SourceIndex:
        case, manifest = open_case(path, self._parts), self._manifest
        record = note_case(manifest, [case.path, path], self._parts, self._source.folder)
        if record.id in self._known:
            return self._known[record.id]
        self._warnings += check_solution(case, manifest, record, self._force)
        index = SourceIndex(case, manifest, record)
        chosen = index.choose(self._source.campaign.times)
        self._warnings += out_of_order(
            case, record, [s for s in chosen if index.is_readable(s.name)]
        )
        if lost := index.without_mesh:
            self._warnings.append(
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
        self._warnings.append(f"{why}, so only its extracts are drawn.")
        index.choose(self._source.campaign.times)
        return index
