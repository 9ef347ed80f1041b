"""A campaign's cases and steps, checked against what is on disk."""

import math
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Times
from vizdask.errors import DamagedFileError, InputError
from vizdask.mesh.piece import Association
from vizdask.sources import open_case
from vizdask.sources.model import TIMELESS, FieldInfo, Source, Step

PREVIEW_STEPS = 6  # for the statistics of a preview

_HEADERS_TRIED = 4
_Stamp = tuple[str, str, object, object]


class SourceIndex:
    """What a case holds. Each question goes to the disk once."""

    def __init__(self, case: Source, name: str, wanted: Times) -> None:
        """`name` tells the case from others, also after the whole project has been moved."""
        self.steps, self._name = case.steps(), name
        first = times.choose([step.time for step in self.steps], wanted)[:1] or [0]
        # Its mesh is that of the first chosen step, which the cameras fit.
        self.case = case.at(self.steps[first[0]]) if self.steps else case
        self._meshes: dict[Step, object] = {}
        self._fields: dict[Step, set[str]] = {}
        self._infos: dict[str, FieldInfo | None] = {}
        self._versions: dict[tuple[str, Step], str] = {}
        self._stamps: dict[tuple[str, Step], _Stamp] = {}

    @cached_property
    def identity(self) -> object:
        return self._name, self.case.piece_count, self._own_mesh

    @cached_property
    def _own_mesh(self) -> object:
        return self.case.mesh_stamp()

    @cached_property
    def cell_counts(self) -> tuple[int, int]:
        return self.case.cell_counts()

    def fields(self, step: Step) -> set[str]:
        if step not in self._fields:
            self._fields[step] = self.case.fields(step)
            if step.time == 0 and len(self.steps) > 1:  # start conditions must not cost the movie
                self._fields[step] -= self.case.templates(step)
        return self._fields[step]

    def other_mesh(self, step: Step) -> object:
        """The stamp of the step's mesh; None if that is certainly the case's own."""
        if step not in self._meshes:
            stamp = self.case.at(step).mesh_stamp()
            self._meshes[step] = None if stamp == self._own_mesh else stamp
        return self._meshes[step]

    def may_move(self, steps: Iterable[Step]) -> bool:
        return any(self.other_mesh(step) is not None for step in steps)

    def association(self, field: str, steps: Sequence[Step]) -> Association:
        info = self.info(field, steps)
        return info.association if info else "cell"

    def names(self, steps: Iterable[Step]) -> set[str]:
        return {name for step in steps for name in self.fields(step)}

    def having(self, fields: Collection[str], steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(step for step in steps if self.fields(step).issuperset(fields))

    def info(self, field: str, steps: Sequence[Step]) -> FieldInfo | None:
        """None if the field's files are damaged: that fails its variables, not the campaign."""
        if field not in self._infos:
            self._infos[field] = None
            for step in [s for s in reversed(steps) if field in self.fields(s)][:_HEADERS_TRIED]:
                try:
                    self._infos[field] = self.case.field_info(field, step)
                    break
                except DamagedFileError:
                    continue
        return self._infos[field]

    def stamps(self, fields: Iterable[str], step: Step) -> list[_Stamp]:
        for field in fields:
            if (field, step) not in self._stamps:
                stamp = self.case.field_stamp(field, step)
                self._stamps[field, step] = field, step.name, stamp, self.other_mesh(step)
        return [self._stamps[field, step] for field in fields]

    def version(self, field: str, step: Step) -> str:
        """Of its values and its mesh, whichever steps are chosen."""
        if (field, step) not in self._versions:
            ((_, _, values, mesh),) = self.stamps([field], step)
            self._versions[field, step] = fingerprint(values, mesh or self._own_mesh)[:12]
        return self._versions[field, step]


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


def open_inputs(source: CampaignFile) -> list[Inputs]:
    campaign = source.campaign
    cases = {
        name: _open(source, ("cases", name) if name else ("case",), path)
        for name, path in campaign.named_cases().items()
    }
    baseline = None
    if campaign.baseline and any(v.needs_baseline for v in campaign.variables.values()):
        baseline = _open(source, ("baseline",), campaign.baseline)
    return [_choose_steps(source, name, case, baseline) for name, case in cases.items()]


def _choose_steps(
    source: CampaignFile, name: str, case: SourceIndex, baseline: SourceIndex | None
) -> Inputs:
    campaign = source.campaign
    chosen = _chosen(source, case)
    if not chosen:
        first, last = case.steps[0].name, case.steps[-1].name
        raise source.place("times").error(
            f"no step is chosen. The case {name}{' ' * bool(name)}runs from {first} to {last}."
        )
    steps = [case.steps[index] for index in chosen]
    partners, window = list[Step | None](), list[Step]()
    if baseline:
        known = [step.time for step in baseline.steps]
        paired = (times.pair(case.steps[i].time, i, known, campaign.pair) for i in chosen)
        partners = [None if index is None else baseline.steps[index] for index in paired]
        if campaign.pair == "index" or len(known) == 1:
            window = list(dict.fromkeys(filter(None, partners)))
        else:
            window = [baseline.steps[index] for index in _chosen(source, baseline)]
    labels = times.labels([step.time for step in steps])
    drawn = range(len(steps) - 1 if source.is_preview else 0, len(steps))
    return Inputs(name, case, baseline, steps, labels, partners, window, drawn)


def _chosen(source: CampaignFile, catalogue: SourceIndex) -> list[int]:
    chosen = times.choose([step.time for step in catalogue.steps], source.campaign.times)
    if source.is_preview:
        return chosen[:: -math.ceil(len(chosen) / PREVIEW_STEPS) or -1][::-1]
    return chosen


def _open(source: CampaignFile, keys: tuple[str, ...], path: str | None) -> SourceIndex:
    if path is None:
        raise source.place().error("'case' is missing. Add the folder of the solver's result.")
    parts = source.campaign.parts or ()
    try:
        case = open_case(source.resolve(path), parts)
        name = repr((os.path.relpath(case.path, source.folder), *parts))
        catalogue = SourceIndex(case, name, source.campaign.times)
    except InputError as error:
        if source.is_bare:
            raise
        raise source.place(*keys).error(f"{'.'.join(keys)}: {error}") from None
    if not catalogue.steps:
        raise source.place(*keys).error(f"{case.path} has no time steps. Run the solver.")
    return catalogue
