"""A campaign's cases and steps, checked against what is on disk."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from vizdask.campaign import times
from vizdask.campaign.load import CampaignFile
from vizdask.cases import open_case
from vizdask.cases.model import Case, FieldInfo, Step
from vizdask.errors import DamagedFileError, InputError

_HEADERS_TRIED = 4


class Catalogue:
    """What a case holds. Each question goes to the disk once."""

    def __init__(self, case: Case, name: str) -> None:
        """`name` tells the case from others, also after the whole project has been moved."""
        self.case, self._name = case, name
        self.steps = case.steps()
        self._fields: dict[Step, set[str]] = {}
        self._infos: dict[str, FieldInfo | None] = {}
        self._stamps: dict[tuple[str, Step], object] = {}

    @cached_property
    def identity(self) -> object:
        return self._name, self.case.layout, self.case.mesh_stamp()

    @cached_property
    def cell_counts(self) -> tuple[int, int]:
        return self.case.cell_counts()

    def fields(self, step: Step) -> set[str]:
        if step not in self._fields:
            self._fields[step] = self.case.fields(step)
            if step.time == 0 and len(self.steps) > 1:  # start conditions must not cost the movie
                self._fields[step] -= self.case.templates(step)
        return self._fields[step]

    def names(self, steps: Iterable[Step]) -> set[str]:
        return {name for step in steps for name in self.fields(step)}

    def info(self, field: str, steps: list[Step]) -> FieldInfo | None:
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

    def stamps(self, fields: Iterable[str], step: Step) -> list[object]:
        for field in fields:
            if (field, step) not in self._stamps:
                self._stamps[field, step] = field, step.name, self.case.field_stamp(field, step)
        return [self._stamps[field, step] for field in fields]


@dataclass(frozen=True)
class Inputs:
    case: Catalogue
    baseline: Catalogue | None
    steps: list[Step]  # the chosen ones
    labels: list[str]
    partners: list[Step | None]  # the baseline's step for each


def open_inputs(source: CampaignFile) -> Inputs:
    campaign = source.campaign
    case = _open(source, "case", campaign.case)
    chosen = times.choose([step.time for step in case.steps], campaign.times)
    if not chosen:
        raise source.place("times").error(
            f"no step is chosen. The case runs from {case.steps[0].name} to {case.steps[-1].name}."
        )
    steps = [case.steps[index] for index in chosen]
    baseline, partners = None, list[Step | None]()
    if campaign.baseline and any(variable.delta for variable in campaign.variables.values()):
        baseline = _open(source, "baseline", campaign.baseline)
        known = [step.time for step in baseline.steps]
        paired = (times.pair(case.steps[i].time, i, known, campaign.pair) for i in chosen)
        partners = [None if index is None else baseline.steps[index] for index in paired]
    return Inputs(case, baseline, steps, times.labels([step.time for step in steps]), partners)


def _open(source: CampaignFile, key: str, path: str | None) -> Catalogue:
    if path is None:
        raise source.place().error(f"'{key}' is missing. Add the folder of the solver's result.")
    try:
        case = open_case(source.resolve(path))
        catalogue = Catalogue(case, os.path.relpath(case.path, source.folder))
    except InputError as error:
        raise source.place(key).error(f"{key}: {error}") from None
    if not catalogue.steps:
        raise source.place(key).error(f"{catalogue.case.path} has no time steps. Run the solver.")
    return catalogue
