"""Start conditions that a purge has left far before the results, and that statistics leave out."""

from collections.abc import Sequence

from vizdask.config.campaign import times
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.sources.model import Step


def without_lone_start(
    case: SourceIndex, steps: Sequence[Step], window: Sequence[Step]
) -> tuple[Step, ...]:
    """`steps` are those of the `window` whose values are still to be had."""
    if len(steps) < 2 or (steps[0].time != 0 and steps[0] != case.steps[0]):
        return tuple(steps)
    at = [step.time for step in steps]
    is_alone = steps[1] != window[1] or 0 in times.holes(at) or times.starts_late(at)
    return tuple(steps[1:] if is_alone else steps)
