"""From the facts of a case to the entries of its campaign."""

from collections.abc import Sequence

import numpy as np

from vizdask.planning.cases.inputs import describe_steps
from vizdask.planning.starter.body import guess_body, guess_ground, guess_up
from vizdask.planning.starter.body_views import add_body_views
from vizdask.planning.starter.draft import Draft
from vizdask.planning.starter.facts import AXES, Facts
from vizdask.planning.starter.framing import Framing
from vizdask.planning.starter.history_views import add_histories
from vizdask.planning.starter.mirror import Mirror, guess_mirrors
from vizdask.planning.starter.plain_views import add_plain_views
from vizdask.planning.starter.rounding import significant
from vizdask.planning.starter.stream import guess_stream
from vizdask.planning.starter.text import BLANK, Block, Entry

_FEW_STEPS = 72


def deck_for(facts: Facts) -> list[Entry]:
    draft = Draft(facts)
    for key in facts.fields:
        draft.style(key)
    stream = guess_stream(facts) if facts.has("U", 3) else None
    # In several phases, neither Cp nor the vortices are what one looks at first.
    body = guess_body(facts, stream) if stream and not facts.has_phases else None
    ground = guess_ground(facts, stream, body) if stream and body else None
    mirrors = [_rounded(m, facts) for m in guess_mirrors(facts, stream, body, ground)]
    certain = [mirror for mirror in mirrors if not mirror.doubt]
    if stream and body:
        framing, (up, why_up) = None, guess_up(facts, stream, ground)
        if body.faces and facts.bounds is not None:
            shape = body.faces, facts.bounds, stream, up, ground, certain, facts.flat_axis
            framing = Framing(*shape)
        add_body_views(draft, stream, body, framing, why_up)
    else:
        add_plain_views(draft, stream)
    add_histories(draft, stream if body else None, is_half=bool(certain))
    sections = {
        "constants": draft.constants,
        "variables": list(draft.variables.values()),
        "views": list(draft.views.values()),
    }
    times = _times(facts, needs_start=facts.has_doubtful_fields and not body)
    entries = [*_heading(facts), *times, *_mirror(mirrors)]
    for key, section in sections.items():
        entries += [BLANK, Entry(key, Block(section))] if section else []
    return entries


def _heading(facts: Facts) -> list[Entry]:
    case = facts.case.replace("$", "$$")
    return [
        Entry("", comment=f"{facts.layout}, {describe_steps(facts.steps)}."),
        Entry(
            "",
            comment="Paths are relative to this file. To use a line such as '#baseline', remove "
            "its '#'.",
        ),
        Entry("case", case),
        Entry("baseline", case, "Name another run here to compare with it.", is_offered=True),
        Entry("size", [1920, 1080]),
    ]


def _times(facts: Facts, needs_start: bool) -> list[Entry]:
    """`needs_start` if a view shows a field that perhaps only the start conditions have."""
    steps, settings = facts.steps, facts.settings
    if not settings:
        return [Entry("formats", ["mp4", "png"])] if len(steps) == 1 else _movie(facts, [])
    # Where the liquid stands at the start is worth a frame.
    skips_start = not (steps[0].time or facts.has_phases or needs_start)
    span = [Entry("times", {"after": 0}, "This leaves out the start conditions.")] * skips_start
    if not settings.is_steady:
        is_still = len(steps) == 1 and steps[0].time
        return [Entry("formats", ["mp4", "png"])] if is_still else _movie(facts, span)
    if facts.has_ended:
        why = (
            "Guessed from fvSchemes: the run is steady and has ended, so only its result is drawn."
        )
        return [Entry("formats", ["png"]), Entry("times", "last", why)]
    why = (
        "Guessed from fvSchemes: the run is steady. Once it has ended, 'times: last' draws its "
        "result alone."
    )
    if needs_start:
        return [Entry("formats", ["mp4", "png"], why)]
    return [Entry("formats", ["mp4", "png"]), Entry("times", {"after": 0}, why)]


def _movie(facts: Facts, span: list[Entry]) -> list[Entry]:
    foreseen = facts.outlook.steps if facts.outlook and not facts.has_ended else None
    why = "Guessed from the number of steps, so that a movie does not pass in a moment."
    fps = [Entry("fps", 8, why)] * ((foreseen or len(facts.steps)) < _FEW_STEPS)
    offer = Entry("times", {"every": 2}, is_offered=True)
    return [Entry("formats", ["mp4"]), *fps, *(span or [offer])]


def _rounded(mirror: Mirror, facts: Facts) -> Mirror:
    assert facts.bounds is not None
    is_zero = abs(mirror.position) < 1e-7 * np.ptp(facts.bounds[:, mirror.side.axis])
    return mirror._replace(position=0.0 if is_zero else significant(mirror.position, 9))


def _mirror(mirrors: Sequence[Mirror]) -> list[Entry]:
    certain = [mirror for mirror in mirrors if not mirror.doubt]
    comments = [
        f"Guessed from the symmetry plane '{m.patch}', which cuts the body." for m in certain
    ]
    comments += [
        f"It is not mirrored at '{m.patch}' ({AXES[m.side.axis]} = {m.position:g}), as {m.doubt}."
        for m in mirrors
        if m.doubt
    ]
    planes = [{AXES[m.side.axis]: m.position} for m in certain or mirrors]
    value = planes[0] if len(planes) == 1 else planes
    return [Entry("mirror", value, " ".join(comments), not certain)] if mirrors else []
