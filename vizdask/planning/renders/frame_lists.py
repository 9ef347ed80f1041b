"""Which frames a variable has on a view, and which steps each one shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Times
from vizdask.config.units import counted, listed
from vizdask.fields.derived import solver_fields
from vizdask.fields.formula import Statistic
from vizdask.planning.cases.inputs import Inputs, is_another_time, partners_of, thinned
from vizdask.planning.cases.lone_start import without_lone_start
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.planning.following.losses import lost_steps
from vizdask.planning.renders import titles
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.sources.clouds import POSITIONS, cloud_field, cloud_of
from vizdask.sources.model import Step
from vizdask.tasks.movies.chunks import Chunk, Frame

Steps = tuple[Step, ...]

CAMERA_FRAMES = 120


class ShownCase(NamedTuple):
    """A case, and the steps that a view can no longer show of it."""

    case: SourceIndex
    lacking: frozenset[str]
    has_mesh_layers: bool = False  # it has something to show where a cloud is empty

    def needed(self, fields: Sequence[str], step: str) -> Sequence[str]:
        clouds = {cloud_of(field)[0] for field in fields} - {""} if self.has_mesh_layers else ()
        empty = [cloud for cloud in clouds if lacks_cloud(self.case, cloud, step)]
        return [field for field in fields if cloud_of(field)[0] not in empty] if empty else fields

    def has(self, fields: Sequence[str], step: str) -> bool:
        return self.case.has(self.needed(fields, step), step)


def lacks_cloud(case: SourceIndex, cloud: str, step: str) -> bool:
    """OpenFOAM writes no files for one that has no particles."""
    return cloud_field(cloud, POSITIONS) not in case.fields(step)


@dataclass(frozen=True, eq=False)
class FrameList:
    """Renders of the same fields share one."""

    frames: Sequence[Frame]
    time: str = ""  # that they all show, if it is not in their stamps
    skipped: Sequence[str] = ()  # steps without the fields
    lacked: Sequence[str] = ()  # steps that are gone, and were not extracted
    is_timeless: bool = False  # it shows only statistics

    @cached_property
    def chunks(self) -> list[Chunk]:
        return in_chunks(self.frames)

    @cached_method
    def steps(self, side: int) -> Names:
        return tuple(dict.fromkeys(frame.steps[side] for frame in self.frames))


def in_chunks(frames: Iterable[Frame]) -> list[Chunk]:
    by_chunk = groupby(frames, lambda frame: frame.position // STEPS_PER_TASK)
    return [Chunk(number, tuple(part)) for number, part in by_chunk]


class FrameLists:
    """Of one case. Each method's `sides` are the case's, and then any baseline's."""

    def __init__(
        self, source: CampaignFile, inputs: Inputs, notes: list[str], is_provisional: bool
    ) -> None:
        self._source, self._inputs, self._notes = source, inputs, notes
        self._is_provisional = is_provisional

    def of(
        self,
        view: str,
        variable: str,
        fields: tuple[str, ...],
        sides: tuple[ShownCase, ...],
        reduced: Sequence[Steps],
    ) -> FrameList:
        """`reduced` has, for each side, the steps that go into the variable's statistics."""
        settings, name = self._source.campaign.views[view], self._inputs.prefix + variable
        sweep = settings.swept and settings.swept.sweep
        if len({len(steps) for steps in reduced}) > 1:
            self._notes.append(
                f"{name} sets a statistic of {counted(len(reduced[0]), 'step')} against the "
                f"baseline's {len(reduced[1])}."
            )
        if not fields and reduced[0]:
            spans = dict.fromkeys(s[0].stamp(f"{s[0].name} to {s[-1].name}") for s in reduced)
            firsts = tuple(steps[0] for steps in reduced)
            frame = self._frame(0, ", baseline ".join(spans), firsts, fields, sides)
            found = FrameList([frame], is_timeless=True)
        elif sweep and sweep.time is not None:
            found = self._at_time(view, sweep.time, fields, sides)
        else:
            found = self._each_step(fields, sides, sweep is not None or self._source.is_preview)
            if not found.frames and not found.lacked:
                raise self._source.place("variables", variable).not_yet(
                    f"no chosen step has all of {', '.join(solver_fields(fields))}. Check 'times'."
                )
            self._note_skipped(variable, fields, sides[0].case, found.skipped)
        if not (settings.swept and found.frames):
            return self._for_camera(view, found)
        stamps = list(enumerate(titles.sweep_stamps(settings.swept)))
        stamps = [stamps[len(stamps) // 2]] if self._source.is_preview else stamps
        (first,), is_shown = found.frames, self._source.campaign.annotations
        frames = [first._replace(position=n, stamp=s * is_shown, layer=n) for n, s in stamps]
        return FrameList(frames, first.stamp, lacked=found.lacked)

    def _for_camera(self, view: str, found: FrameList) -> FrameList:
        """A camera that moves does so over the steps, or else about the only one."""
        camera = self._source.campaign.views[view].camera
        if not (camera.orbit or camera.path) or not found.frames or self._is_provisional:
            return found
        if self._source.is_preview:
            return replace(found, frames=[found.frames[0]._replace(position=0)])
        if len(found.frames) + len(found.lacked) > 1:
            if camera.frames:
                self._notes.append(
                    f"{view}: its camera moves over the steps, so 'frames' is unused."
                )
            return found
        numbers = range(camera.frames or CAMERA_FRAMES)
        return replace(found, frames=[found.frames[0]._replace(position=n) for n in numbers])

    def window(self, variable: str, statistic: Statistic, case: SourceIndex) -> Steps:
        """The steps over which a statistic is taken."""
        inputs, fields = self._inputs, statistic.of.fields
        steps = inputs.steps if case is inputs.case else inputs.window
        if self._source.is_preview and statistic.span != (None, None):
            steps = self._for_preview(statistic, case) or steps
        if not (usable := case.having(fields, steps)):
            raise self._source.place("variables", variable).not_yet(
                f"no chosen step of {case.path} has all of {', '.join(solver_fields(fields))}. "
                "Check 'times', or set 'pair: index' if the two runs cover different times."
            )
        inside = self._in_span(*statistic.span, case, steps)
        skipped = inside - set(usable)
        self._note_skipped(variable, fields, case, [s.name for s in steps if s in skipped])
        if usable[0] in inside:  # the steps after its span, too, show whether the start is alone
            usable = self.counted(case, usable, usable)
        if not (found := tuple(step for step in usable if step in inside)):
            span = (("from", statistic.start), ("to", statistic.end))
            words = " ".join(f"{key} {time:g}" for key, time in span if time is not None)
            raise self._source.place("variables", variable).not_yet(
                f"no step is left for the {statistic.reduction} {words}. The chosen steps of "
                f"{case.path} that have {' and '.join(solver_fields(fields))} run from "
                f"{usable[0].name} to {usable[-1].name}. Change 'from' or 'to'."
            )
        return found

    def _for_preview(self, statistic: Statistic, case: SourceIndex) -> list[Step]:
        """The few steps that a preview takes of the whole case may all miss a short span."""
        span = Times.model_validate({"from": statistic.start, "to": statistic.end})
        return thinned(case.chosen[times.within([step.time for step in case.chosen], span)])

    def _in_span(
        self, start: float | None, end: float | None, case: SourceIndex, steps: Sequence[Step]
    ) -> set[Step]:
        inputs = self._inputs
        # Beside a solver all steps are extracted, since a formula may need those before the span.
        if self._is_provisional or (start is None and end is None):
            return set(steps)
        span = Times.model_validate({"from": start, "to": end})
        by_index = case is not inputs.case and self._source.campaign.pair == "index"
        if (case is not inputs.case and len(case.steps) == 1) or (
            by_index and self._source.is_preview
        ):
            return set(steps)
        if by_index:
            ours = times.within([step.time for step in inputs.steps], span)
            return set(filter(None, inputs.partners[ours]))
        return set(steps[times.within([step.time for step in steps], span)])

    def counted(self, case: SourceIndex, steps: Steps, window: Steps) -> Steps:
        """Those that go into a statistic, of the `steps` that remain of its `window`."""
        if self._is_provisional:  # such a plan sees only some steps, and takes no statistic
            return steps
        if (found := without_lone_start(case, steps, window)) != steps:
            self._notes.append(
                f"{case.path.name} has no values between t = {steps[0].name} and {steps[1].name}, "
                "so statistics leave out its start conditions."
            )
        return found

    @cached_method
    def _each_step(
        self, fields: tuple[str, ...], sides: tuple[ShownCase, ...], only_last: bool
    ) -> FrameList:
        inputs, frames, skipped, lacked = self._inputs, [], list[str](), list[str]()
        if only_last:  # that has particles
            sides = tuple(side._replace(has_mesh_layers=False) for side in sides)
        for position, place in list(inputs.numbered())[:: -1 if only_last else 1]:
            step = inputs.steps[place]
            partner = inputs.partners[place] if len(sides) > 1 else None
            if not (steps := self._paired(step, partner, fields, sides)):
                skipped.append(step.name)
            elif any(s.name in side.lacking for s, side in zip(steps, sides, strict=True)):
                lacked.append(step.name)
            else:
                stamp = _stamp(steps, inputs.labels[place])
                frames.append(self._frame(position, stamp, steps, fields, sides))
                if only_last:
                    return FrameList(frames, lacked=lacked)
        return FrameList(frames, "", skipped, lacked)

    def _at_time(
        self, view: str, time: float, fields: tuple[str, ...], sides: tuple[ShownCase, ...]
    ) -> FrameList:
        case, place = sides[0].case, self._source.place("views", view, "sweep", "time")
        if (number := times.find([step.time for step in case.steps], time)) is None:
            nearest = min(case.steps, key=lambda step: abs(step.time - time)).name
            hint = "" if case.is_growing else f" The nearest is {nearest}."
            raise place.not_yet(f"{case.path} has no step {time:g}.{hint}")
        step = case.steps[number]
        (partner,) = partners_of(self._source, case, sides[-1].case, [step])
        if not (steps := self._paired(step, partner, fields, sides)):
            raise place.error(
                f"step {time:g} lacks {' or '.join(solver_fields(fields))}. Choose another."
            )
        if any(s.name in side.lacking for s, side in zip(steps, sides, strict=True)):
            return FrameList([], lacked=[step.name])
        return FrameList([self._frame(0, _stamp(steps, f"{time:g}"), steps, fields, sides)])

    def _frame(
        self,
        position: int,
        stamp: str,
        steps: Steps,
        fields: tuple[str, ...],
        sides: tuple[ShownCase, ...],
    ) -> Frame:
        names = tuple(step.name for step in steps)
        versions = [
            [name, side.case.mesh_version(name)]
            + [side.case.field_version(field, name) for field in side.needed(fields, name)]
            for name, side in zip(names, sides, strict=True)
        ]
        return Frame(
            position, stamp * self._source.campaign.annotations, names, fingerprint(versions)
        )

    def _paired(
        self, step: Step, partner: Step | None, fields: Sequence[str], sides: Sequence[ShownCase]
    ) -> Steps:
        """The step of each side; nothing if one of them lacks a field."""
        if not sides[0].has(fields, step.name):
            return ()
        if len(sides) == 1:
            return (step,)
        if partner is None and sides[1].case.is_growing:
            return ()
        if partner is None:
            steps, rule = sides[1].case.steps, self._source.campaign.pair
            raise self._source.place("baseline").error(
                f"the baseline has no step for t = {step.name} (by 'pair: {rule}'). It has "
                f"{counted(len(steps), 'step')} from {steps[0].name} to {steps[-1].name}. "
                "Narrow 'times', or set 'pair' to one of time, nearest and index."
            )
        return (step, partner) if sides[1].has(fields, partner.name) else ()

    def _note_skipped(
        self, variable: str, fields: Sequence[str], case: SourceIndex, skipped: Sequence[str]
    ) -> None:
        self._notes += skipping_notes(self._inputs.prefix + variable, fields, case, skipped)


def skipping_notes(
    name: str, fields: Sequence[str], case: SourceIndex, skipped: Sequence[str]
) -> list[str]:
    whys = {
        step: why for field in solver_fields(fields) for step, why in case.unfinished(field).items()
    }
    notes = [f"t = {s} is not whole yet, so it waits: {whys[s]}" for s in skipped if s in whys]
    gone = (s.name for s in case.chosen if not (case.is_listed(s.name) or case.has(fields, s.name)))
    lost = dict.fromkeys(step.name for step in lost_steps(case, gone, fields)) if skipped else {}
    if lost.keys() & skipped:  # it names no variable, so that all of them share it
        notes.append(
            f"{case.path} no longer has {counted(len(lost), 'step')}: t = {listed(list(lost))}. "
            "What was not read before the purge is skipped."
        )
    if others := [step for step in skipped if step not in whys and step not in lost]:
        notes.append(
            f"{name} skips {counted(len(others), 'step')} without values of "
            f"{' or '.join(solver_fields(fields))}: t = {listed(others)}."
        )
    return notes


def _stamp(steps: Steps, label: str) -> str:
    """With the baseline's time if that is another."""
    step, other = steps[0], steps[-1]
    theirs = f"baseline {other.stamp(f'{other.time:.9g}')}" if is_another_time(step, other) else ""
    return ", ".join(filter(None, [step.stamp(label), theirs]))
