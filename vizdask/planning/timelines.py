"""The solver's time of each frame, stated once for all the movies of a case."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.reruns.outputs import Output
from vizdask.sources.model import TIMELESS
from vizdask.tasks.movies.chunks import Chunk

_EVEN = 1e-11  # how far a time may lie from its place in an even series, relative to its size

Timelines = dict[str, dict[str, Any]]


def timelines(
    outputs: Sequence[Output], cases: Sequence[Inputs]
) -> tuple[Timelines, dict[Output, str]]:
    """Each has its case's name, or that of a movie that numbers its frames in another way.

    The second result says which one an output follows.
    """
    first_steps = {inputs.name: inputs.steps[0] for inputs in cases}
    times: dict[str, dict[int, float]] = defaultdict(dict)
    of_chunks: dict[tuple[Chunk, ...], str] = {}  # many movies share theirs
    followed, counts_steps = {}, {}
    for output in outputs:
        case = output.view.rpartition("/")[0]
        step = first_steps.get(case) or next(iter(first_steps.values()), TIMELESS)
        if not output.time_of or step == TIMELESS:
            continue
        if (chunks := tuple(files.chunk for files in output.chunks)) not in of_chunks:
            own = {f.position: output.time_of(f) for chunk in chunks for f in chunk.frames}
            agrees = all(times[case].get(position, t) == t for position, t in own.items())
            of_chunks[chunks] = name = case if agrees else output.name
            times[name] |= own
            counts_steps[name] = not step.is_timed
        followed[output] = of_chunks[chunks]
    return {
        name: {"counts_steps": counts_steps[name], "spans": even_spans(found)}
        for name, found in times.items()
    }, followed


def even_spans(times: Mapping[int, float]) -> list[list[float]]:
    """Stretches of evenly spaced times: the first and last frame's numbers, and their times."""
    spans: list[list[float]] = []
    interval = 0.0
    for position, time in sorted(times.items()):
        if spans and spans[-1][1] == position - 1:
            first, last, start, _ = spans[-1]
            interval = time - start if first == last else interval
            expected = start + (position - first) * interval
            if math.isclose(time, expected, rel_tol=_EVEN, abs_tol=_EVEN * abs(start)):
                spans[-1] = [first, position, start, time]
                continue
        spans.append([position, position, time, time])
    return spans
