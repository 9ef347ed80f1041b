"""Moving a case's window past the chunks that are done, and telling when its solver has ended."""

import itertools
import math
from collections.abc import Collection, Sequence

from vizdask.config.campaign.schema import Pairing
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.following.state import Window
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.store.manifest import CaseRecord

_SILENT_INTERVALS, _LEAST_SILENCE_S = 3, 5.0


def last_chunk(inputs: Inputs, cameras: Collection[str]) -> Window:
    """The window that begins with the chunk of the newest step."""
    numbered = list(inputs.numbered())
    position = numbered[-1][0] // STEPS_PER_TASK * STEPS_PER_TASK
    if not position:
        return Window()
    since = inputs.steps[dict(numbered)[position]].time
    has_mesh = inputs.case.record.has_mesh
    holders = [s.name for s in inputs.case.seen if s.time < since and has_mesh.get(s.name)]
    return Window(since, position, frozenset([inputs.steps[0].name, *cameras, *holders[-1:]]))


def steps_before(window: Window, record: CaseRecord) -> set[str]:
    earlier = {name for name, (time, _) in record.steps.items() if time < window.since}
    return earlier - window.anchors


def newest_times(inputs: Inputs, before: Sequence[float], is_resumed: bool) -> list[float]:
    """Of three steps in a row, purged or not. `before` is what this gave for the last plan.

    A case without steps may have been cleaned for a new solution. So its archived steps count only
    if this run saw them come, or goes on from one that was cut short.
    """
    case, since = inputs.case, inputs.planned.since
    listed = [step.time for step in case.steps if case.is_listed(step.name)]
    reached = [] if any(listed) else before[-1:] or [math.inf] * is_resumed
    newest = max([*listed, *reached], default=-math.inf)
    in_window = (step.time for step in case.seen if since <= step.time <= newest)
    return [*(time for time in before if time < since), *in_window][-3:]


def baseline_lags(inputs: Inputs, rule: Pairing, time: float) -> bool:
    """Whether a chosen step up to that time may yet get its partner."""
    if not inputs.baseline or len(inputs.baseline.steps) == 1:  # which serves all
        return False
    if rule == "index":
        return inputs.partners[-1] is None
    return inputs.baseline.steps[-1].time < time


def has_ended(times: Sequence[float], end: float | None, silent_s: float, interval: float) -> bool:
    """`times` are the newest steps'. An end between two write times never gets a step."""
    if end is None or not times:
        return False
    spacing = next((b - a for a, b in itertools.pairwise(times[-2:])), 0.0)
    slack = 0.01 * spacing if len(times) > 2 else 0.0  # the names of steps are rounded
    if times[-1] >= end - slack or math.isclose(times[-1], end):
        return True
    is_silent = silent_s > max(_SILENT_INTERVALS * interval, _LEAST_SILENCE_S)
    return is_silent and len(times) > 2 and times[-1] + spacing > end + slack
