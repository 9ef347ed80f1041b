"""The views of a flow around a body."""

from collections.abc import Sequence

from vizdask.planning.starter.body import Body, patterns_for
from vizdask.planning.starter.coefficients import Coefficient, add_cp, add_drag
from vizdask.planning.starter.draft import Draft
from vizdask.planning.starter.facts import AXES, Boundary, Facts
from vizdask.planning.starter.framing import Framing
from vizdask.planning.starter.plain_views import fields_in_volume
from vizdask.planning.starter.rounding import significant
from vizdask.planning.starter.stream import Stream
from vizdask.planning.starter.text import Block, Entry

_Q_LEVEL = 0.5  # of (speed / thickness)²
_MOST_CELLS_FOR_Q = 50_000_000  # above which working it out takes many minutes a step


def add_body_views(
    draft: Draft, stream: Stream, body: Body, framing: Framing | None, why_up: str
) -> None:
    facts, surface = draft.facts, _surface(body.patches, draft.facts)
    top_speed, top_cp = (1.7, 2) if framing and framing.is_endless else (1.4, 1)
    draft.style("U", range=[0, significant(top_speed * stream.speed, 2)], cmap="viridis")
    cp = add_cp(draft, stream, top_cp)
    pressure = [cp.name] if cp else ["p"] * facts.has("p", 1)
    found = f"Guessed from {body.why}: {_named(body)}."
    if framing is None:
        draft.view("skin", {"surface": surface, "variables": pressure or ["U"]}, found)
        return
    draft.view("", None, found)
    if not facts.is_flat:
        _add_scene(draft, framing, surface, pressure, why_up)
    _add_slices(draft, framing, surface, pressure)
    if pressure:
        upper = framing.upper_side()
        outer = [p for p in body.patches if upper and p.faces and framing.is_on_top(p.faces)]
        cut = {"surface": _surface(outer or body.patches, facts), **framing.cut}
        section = {"section": cut, "variables": pressure}
        along = {"along": AXES[stream.axis]} if stream.axis else {}
        why = "The upper side of the parts that are seen from above." * bool(upper)
        where = "".join(f"{axis} = {position:g}" for axis, position in framing.cut.items())
        title = {"title": f"The upper side at {where}"} if upper else {}
        draft.view("section", section | along | upper | title, why)
    if cp and framing.has_tail and not any(each.patch.kind == "wedge" for each in facts.boundaries):
        _add_drag(draft, framing, surface, cp)


def _surface(patches: Sequence[Boundary], facts: Facts) -> object:
    patterns = patterns_for(patches, facts)
    return patterns[0] if len(patterns) == 1 else patterns


def _named(body: Body) -> str:
    first, *others = (each.name for each in body.patches)
    return f"the body is '{first}'" + f" and {len(others)} more" * bool(others)


def _add_scene(
    draft: Draft, framing: Framing, surface: object, pressure: list[str], why_up: str
) -> None:
    facts, stream, ground = draft.facts, framing.stream, framing.ground
    is_stored = facts.has("Q", 1, "1/s²")
    is_dear = not is_stored and facts.cells > _MOST_CELLS_FOR_Q
    q = "Q" if is_stored else draft.variable("Q", {"expr": "qcriterion(U)"})
    level = significant(_Q_LEVEL * (stream.speed / framing.thickness) ** 2, 2)
    why = (
        f"Guessed from the speed and the body's size: Q = {_Q_LEVEL} (U_inf / "
        f"{framing.thickness:.3g})². Raise it for fewer vortices."
    ) + " On a mesh this large it is slow, unless the solver writes Q." * is_dear
    vortices = {"iso": {q: level}, "color": "U", "opacity": 0.45, "clip": framing.wake_clip()}
    skin = {"surface": surface, "color": pressure[0] if pressure else "silver"}
    layers = [
        Entry("-", skin | {"body": surface} if framing.is_endless else skin),  # for its lid
        Entry("-", vortices, why, is_dear),
        Entry("-", {"streamlines": "U", "seeds": framing.rake(), "color": "white"}),
    ]
    camera = [
        Entry("direction", framing.viewpoint()),
        Entry("up", framing.up.tolist(), f"Guessed from {why_up}." if why_up else ""),
        Entry("projection", "perspective"),
        Entry("orbit", 360, "For a movie of it, 'formats' needs mp4.", is_offered=True),
    ]
    scene = [Entry("layers", Block(layers))]
    # The floor goes under the lowest point that is shown, so a body in flight gets none.
    if ground and ground.gap < 0.15 * framing.extents[ground.side.axis]:
        scene.append(Entry("floor", True, f"Guessed from the wall '{ground.name}'."))
    scene += [Entry("region", framing.scene_region()), Entry("camera", Block(camera))]
    draft.view("scene", Block(scene))
    if facts.has("wallShearStress", 3):
        style = {"lic": "wallShearStress", "percentile": [1, 99], "cmap": "viridis"}
        looking = {entry.key: entry.value for entry in camera if not entry.is_offered}
        view = {"surface": surface, "camera": looking}
        draft.view("skin", view | {"variables": [draft.variable("shear", style)]}, offered=True)


def _add_slices(draft: Draft, framing: Framing, surface: object, pressure: list[str]) -> None:
    view = {"slice": framing.cut, "outline": surface, "region": framing.slice_region()}
    streaks = draft.variable("streaks", {"lic": "U", "color": "U"})
    draft.view("mid", view | {"variables": ["U", *pressure, streaks]})
    if others := [key for key in fields_in_volume(draft.facts) if key not in ("U", *pressure)]:
        draft.view("fields", view | {"variables": others}, offered=True)
    change = draft.variable("change", {"delta": [*pressure, "U"][0]}, "With a baseline:", True)
    draft.view("delta", view | {"variables": [change]}, f"With a baseline and '{change}':", True)


def _add_drag(draft: Draft, framing: Framing, surface: object, cp: Coefficient) -> None:
    stream, flat = framing.stream, framing.flat_axis
    area = None if flat is None else framing.size * float(framing.extents[flat])
    name, words = add_drag(draft, stream, cp, area)
    view = {"integral": {"surface": surface}, "along": AXES[stream.axis], "variables": [name]}
    is_logged = any(h.kind == "coefficients" and not h.is_doubtful for h in draft.facts.histories)
    why = "The drag at each written step, and how it builds up along the body."
    draft.view("drag", view | {"ylabel": words}, why, offered=is_logged)
