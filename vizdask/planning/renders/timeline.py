"""Which frames a variable has on a view, and which steps each one shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.units import counted, listed
from vizdask.fields.formula import Statistic
from vizdask.planning.inputs import Inputs, SourceIndex
from vizdask.planning.renders import titles
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.sources.model import Step

Steps = tuple[Step, ...]


@dataclass(frozen=True)
class Moment:
    """A frame. `steps` and `runs` have the case's entry, and then any baseline's."""

    position: int
    stamp: str
    steps: Steps  # empty for a still
    runs: tuple[Steps, ...]  # the steps that are read together with each of those


class Timeline:
    def __init__(self, source: CampaignFile, inputs: Inputs, notes: list[str]) -> None:
        self._source, self._inputs, self._notes = source, inputs, notes

    def moments(
        self,
        view: str,
        variable: str,
        fields: Sequence[str],
        sides: Sequence[SourceIndex],
        reduced: Sequence[Sequence[Step]],
    ) -> tuple[list[Moment], str]:
        """The frames, and the time that they all show if that is not in their stamps.

        `reduced` has, for each side, the steps that go into the variable's statistics.
        """
        sweep = self._source.campaign.views[view].sweep
        if len({len(steps) for steps in reduced}) > 1:
            self._notes.append(
                f"{self._inputs.prefix}{variable} sets a statistic of "
                f"{counted(len(reduced[0]), 'step')} against the baseline's {len(reduced[1])}."
            )
        if not fields:
            spans = dict.fromkeys(s[0].stamp(f"{s[0].name} to {s[-1].name}") for s in reduced)
            found = [Moment(0, ", baseline ".join(spans), (), ())]
        elif sweep and sweep.time is not None:
            found = [self._at_time(view, sweep.time, fields, sides)]
        else:
            only_last = sweep is not None or self._source.is_preview
            found = self._each_step(variable, fields, sides, only_last)
        if not sweep:
            return found, ""
        stamps = list(enumerate(titles.sweep_stamps(self._source.campaign.views[view])))
        stamps = [stamps[len(stamps) // 2]] if self._source.is_preview else stamps
        return [Moment(*plane, found[0].steps, found[0].runs) for plane in stamps], found[0].stamp

    def window(self, variable: str, statistic: Statistic, catalogue: SourceIndex) -> list[Steps]:
        """The runs of steps over which a statistic is taken."""
        inputs, fields = self._inputs, statistic.of.fields
        steps = inputs.steps if catalogue is inputs.case else inputs.window
        usable = catalogue.having(fields, steps)
        if not usable:
            raise self._source.place("variables", variable).error(
                f"no chosen step of {catalogue.case.path} has all of {', '.join(fields)}. Check "
                "'times', or set 'pair: index' if the two runs cover different times."
            )
        self._note_skipped(
            variable, fields, [s.name for s in steps if not catalogue.having(fields, [s])]
        )
        if times.starts_late([step.time for step in usable]):
            self._notes.append(
                f"{catalogue.case.path.name} has no step between 0 and {usable[1].name}, so in a "
                "statistic its start conditions weigh as one step. 'times' can leave them out."
            )
        return in_runs(steps)

    def _each_step(
        self, variable: str, fields: Sequence[str], sides: Sequence[SourceIndex], only_last: bool
    ) -> list[Moment]:
        inputs, found, skipped = self._inputs, [], []
        runs = [in_runs(inputs.steps), in_runs(inputs.partners)][: len(sides)]
        positions = range(len(inputs.steps))
        for position in reversed(positions) if only_last else positions:
            step = inputs.steps[position]
            partner = inputs.partners[position] if len(sides) > 1 else None
            steps = self._paired(step, partner, fields, sides)
            stamp = step.stamp(inputs.labels[position])
            if steps and only_last:
                return [Moment(position, stamp, steps, tuple((s,) for s in steps))]
            if steps:
                together = tuple(side[position // STEPS_PER_TASK] for side in runs)
                found.append(Moment(position, stamp, steps, together))
            else:
                skipped.append(step.name)
        if not found:
            raise self._source.place("variables", variable).error(
                f"no chosen step has all of {', '.join(fields)}. Check 'times'."
            )
        self._note_skipped(variable, fields, skipped)
        return found

    def _at_time(
        self, view: str, time: float, fields: Sequence[str], sides: Sequence[SourceIndex]
    ) -> Moment:
        known, place = sides[0].steps, self._source.place("views", view, "sweep", "time")
        index = times.find([step.time for step in known], time)
        if index is None:
            nearest = min(known, key=lambda step: abs(step.time - time)).name
            raise place.error(
                f"{sides[0].case.path} has no step {time:g}. The nearest is {nearest}."
            )
        other = times.pair(
            time, index, [s.time for s in sides[-1].steps], self._source.campaign.pair
        )
        partner = None if other is None else sides[-1].steps[other]
        if not (steps := self._paired(known[index], partner, fields, sides)):
            raise place.error(f"step {time:g} lacks {' or '.join(fields)}. Choose another.")
        return Moment(0, steps[0].stamp(f"{time:g}"), steps, tuple((step,) for step in steps))

    def _paired(
        self, step: Step, partner: Step | None, fields: Sequence[str], sides: Sequence[SourceIndex]
    ) -> Steps:
        """The step of each side; nothing if one of them lacks a field."""
        if not sides[0].having(fields, [step]):
            return ()
        if len(sides) == 1:
            return (step,)
        if partner is None:
            steps, rule = sides[1].steps, self._source.campaign.pair
            raise self._source.place("baseline").error(
                f"the baseline has no step for t = {step.name} (by 'pair: {rule}'). It has "
                f"{counted(len(steps), 'step')} from {steps[0].name} to {steps[-1].name}. "
                "Narrow 'times', or set 'pair' to one of time, nearest and index."
            )
        return (step, partner) if sides[1].having(fields, [partner]) else ()

    def _note_skipped(self, variable: str, fields: Sequence[str], skipped: list[str]) -> None:
        if skipped:
            self._notes.append(
                f"{self._inputs.prefix}{variable} skips {counted(len(skipped), 'step')} without "
                f"values of {' or '.join(fields)}: t = {listed(skipped)}."
            )


def in_runs(steps: Sequence[Step | None]) -> list[Steps]:
    starts = range(0, len(steps), STEPS_PER_TASK)
    return [tuple(dict.fromkeys(filter(None, steps[i : i + STEPS_PER_TASK]))) for i in starts]
