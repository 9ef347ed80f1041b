"""Cases × views × variables: which renders there are, and what each one depends on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.view import View
from vizdask.config.validation import StageName
from vizdask.extractors import kind_of
from vizdask.fields.formula import Expression, Statistic
from vizdask.planning.inputs import Inputs, SourceIndex
from vizdask.planning.renders import titles
from vizdask.planning.renders.quantities import Quantity, Resolver
from vizdask.planning.renders.stances import Stance, Stances
from vizdask.planning.renders.timeline import Moment, Steps, Timeline
from vizdask.planning.reruns.origins import Reading
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.render.layout import Captions, Layout, layout_of
from vizdask.sources.model import Step
from vizdask.tasks.specs import Look
from vizdask.tasks.work import Frame

_PANELS = {"plain": 1, "delta": 1, "pair": 2, "compare": 3}


@dataclass(frozen=True)
class Side:
    """The case of a render, or its baseline."""

    stance: Stance
    windows: Mapping[Statistic, Sequence[Steps]]  # also of statistics inside others

    def steps_of(self, statistic: Statistic) -> list[Step]:
        having, fields = self.stance.catalogue.having, statistic.of.fields
        return [step for run in self.windows[statistic] for step in having(fields, run)]

    def weights_of(self, statistic: Statistic) -> tuple[float, ...]:
        return tuple(times.weights([step.time for step in self.steps_of(statistic)]))

    def reduced_steps(self) -> list[Step]:
        steps = {step for statistic in self.windows for step in self.steps_of(statistic)}
        return sorted(steps, key=lambda step: step.time)

    def key_of(self, statistic: Statistic) -> str:
        catalogue, fields = self.stance.catalogue, statistic.of.fields
        inner = [self.key_of(other) for other in statistic.of.statistics]
        stamps = [catalogue.stamps(fields, step) for step in self.steps_of(statistic)]
        uneven = [weight for weight in self.weights_of(statistic) if weight != 1]
        return fingerprint(self.stance.key, statistic, stamps, inner, *uneven)


@dataclass(frozen=True)
class Run:
    """The frames that one task draws, and the steps that are read for them on each side."""

    number: int
    frames: tuple[Frame, ...]
    steps: tuple[Steps, ...]


@dataclass(frozen=True)
class Render:
    """One variable on one view of one case."""

    output: tuple[str, str]
    quantity: Quantity
    stage: StageName
    sides: tuple[Side, ...]
    look: Look
    runs: tuple[Run, ...]
    readings: tuple[Reading, ...]

    @property
    def stance(self) -> Stance:
        return self.sides[0].stance

    @property
    def is_still(self) -> bool:
        return not self.quantity.fields and not self.stance.is_iso and not self.view.sweep

    @property
    def view(self) -> View:
        return self.stance.subject.view


def _readings(
    sides: Sequence[Side], fields: Sequence[str], moments: Sequence[Moment]
) -> Iterator[Reading]:
    for index, side in enumerate(sides):
        catalogue = side.stance.catalogue
        yield Reading(catalogue, fields, [moment.steps[index] for moment in moments if fields])
        for statistic in side.windows:
            yield Reading(catalogue, statistic.of.fields, side.steps_of(statistic))


class Renders:
    """Of one case."""

    def __init__(
        self, source: CampaignFile, inputs: Inputs, stances: Stances, notes: list[str]
    ) -> None:
        self._source, self._inputs, self._stances, self._notes = source, inputs, stances, notes
        self._resolver, self._timeline = Resolver(source, inputs), Timeline(source, inputs, notes)

    def of_view(self, name: str) -> Iterator[Render]:
        view, height = self._source.campaign.views[name], self._height(name)
        for variable in self._source.campaign.variables_of(name):
            quantity = self._resolver.quantity(variable)
            if height and (quantity.mode == "delta" or quantity.streaks or quantity.statistics):
                cause = f"'{variable}' is a LIC, delta or statistic, which no iso-surface can show"
                if view.variables:
                    raise self._source.place("views", name, "variables").error(
                        f"{cause}. Remove it."
                    )
                self._notes.append(f"{name}: {cause}; it is left out.")
                continue
            if height and quantity.mode == "compare":  # two iso-surfaces have no points in common
                quantity = replace(quantity, mode="pair", legends=quantity.legends[:1])
            yield self._render(name, variable, quantity, height)

    def _height(self, name: str) -> Expression | None:
        for field in self._source.campaign.views[name].iso or ():
            place = self._source.place("views", name, "iso")
            if (height := self._resolver.named(field, place)).statistics:
                raise place.error(
                    f"'{field}' is a statistic, and those are taken only on slices and surfaces. "
                    "Name a field, such as one that the solver has averaged."
                )
            return height
        return None

    def _render(
        self, name: str, variable: str, quantity: Quantity, height: Expression | None
    ) -> Render:
        campaign, inputs = self._source.campaign, self._inputs
        layout = self._layout(name, _PANELS[quantity.mode])
        catalogues = [inputs.case]
        if quantity.mode != "plain" and inputs.baseline:
            catalogues.append(inputs.baseline)
        sides = tuple(
            Side(
                self._stances.of(name, layout.viewport, catalogue, height),
                self._windows(variable, quantity.statistics, catalogue),
            )
            for catalogue in catalogues
        )
        fields = sorted({*quantity.fields, *(height.fields if height else ())})
        reduced = [side.reduced_steps() for side in sides]
        moments, time = self._timeline.moments(name, variable, fields, catalogues, reduced)
        shown = fingerprint(
            [(side.stance.key, [side.key_of(s) for s in quantity.statistics]) for side in sides],
            (quantity.scalar, quantity.streaks, quantity.mode),
            quantity.mode != "plain" and campaign.views[name].tolerance,
        )
        runs = []
        for number, group in groupby(moments, lambda moment: moment.position // STEPS_PER_TASK):
            part = list(group)
            frames = tuple(self._frame(moment, shown, fields, catalogues) for moment in part)
            runs.append(Run(number, frames, part[0].runs or ((),) * len(sides)))
        stamps = [moment.stamp for moment in moments]
        captions = self._captions(name, quantity, time, stamps) if campaign.annotations else None
        look = Look(tuple(legend.colouring for legend in quantity.legends), layout, captions)
        stage = campaign.variables[variable].stage_or_default
        output, readings = (inputs.prefix + name, variable), _readings(sides, fields, moments)
        return Render(output, quantity, stage, sides, look, tuple(runs), tuple(readings))

    def _layout(self, name: str, panels: int) -> Layout:
        campaign = self._source.campaign
        layout = layout_of(campaign.size, campaign.annotations, panels, campaign.views[name].panels)
        if min(layout.viewport[:2]) < 2:
            raise self._source.place("size").error(f"{panels} panels do not fit. Enlarge it.")
        return layout

    def _windows(
        self, variable: str, statistics: Sequence[Statistic], catalogue: SourceIndex
    ) -> dict[Statistic, list[Steps]]:
        windows: dict[Statistic, list[Steps]] = {}
        for statistic in statistics:
            windows |= self._windows(variable, statistic.of.statistics, catalogue)
            windows[statistic] = self._timeline.window(variable, statistic, catalogue)
        return windows

    def _frame(
        self, moment: Moment, shown: str, fields: Sequence[str], catalogues: Sequence[SourceIndex]
    ) -> Frame:
        sides = zip(catalogues, moment.steps, strict=False)
        key = fingerprint(shown, [catalogue.stamps(fields, step) for catalogue, step in sides])
        step, partner = (*(step.name for step in moment.steps), "", "")[:2]
        stamp = moment.stamp if self._source.campaign.annotations else ""
        return Frame(moment.position, stamp, step, partner or None, key)

    def _captions(self, name: str, quantity: Quantity, time: str, stamps: list[str]) -> Captions:
        view, inputs = self._source.campaign.views[name], self._inputs
        case, baseline = titles.case_names(inputs)
        difference = f"{case} − {baseline}"
        subject = {"plain": case, "delta": difference}.get(quantity.mode, "")
        title = "  ·  ".join(filter(None, [subject, kind_of(view).title(view), time]))
        units = f"  [{quantity.units}]" if quantity.units else ""
        count = _PANELS[quantity.mode]
        return Captions(
            title if view.title is None else view.title,
            re.sub(r"\d", "0", max(stamps, key=len)),
            tuple(legend.label + units for legend in quantity.legends),
            (baseline, case, difference)[:count] if count > 1 else (),
        )
