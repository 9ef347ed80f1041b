"""The views of a case in which no body was found: every field, through the middle."""

import re
from typing import Any

import numpy as np

from vizdask.planning.starter.body import patterns_for
from vizdask.planning.starter.draft import Draft
from vizdask.planning.starter.facts import Facts
from vizdask.planning.starter.stream import Stream
from vizdask.planning.starter.text import Block, Entry

_ON_WALLS = ("wallShearStress", "wallHeatFlux", "yPlus")
_VELOCITY = re.compile(r"u|vel(ocity)?", re.IGNORECASE)
_PRESSURE = re.compile(r"(sv_)?p|(static.?)?pres(sure)?", re.IGNORECASE)
_MOST_PATCHES_NAMED = 12
_WATER = "#3d9be9"


def fields_in_volume(facts: Facts) -> list[str]:
    return [key for key in facts.fields if not (facts.settings and key in _ON_WALLS)]


def add_plain_views(draft: Draft, stream: Stream | None) -> None:
    facts = draft.facts
    vectors = [key for key, each in facts.fields.items() if each.info.components in (2, 3)]
    scalars = [key for key, each in facts.fields.items() if each.info.components == 1]
    velocity = next(filter(_VELOCITY.fullmatch, vectors), None)
    pressure = next(filter(_PRESSURE.fullmatch, scalars), None)
    scalar, shown = pressure or [*scalars, *facts.fields][0], fields_in_volume(facts)
    if velocity:
        draft.style(velocity, cmap="viridis")
    if facts.liquid:
        draft.style(facts.liquid, range=[0, 1], cmap="Blues")
    if velocity and facts.settings and facts.middle:
        shown.append(draft.variable("streaks", {"lic": velocity, "color": velocity}))
    _offer_variables(draft, scalar, velocity or next(iter(vectors), None), pressure)
    walls = (
        patterns_for(found, facts) if (found := [b for b in facts.boundaries if b.is_wall]) else []
    )
    view = facts.middle or {"surface": walls or "*"}
    why = "" if facts.middle else "It is too large to look for its middle. Add a 'slice' yourself."
    is_all = len(shown) == sum(not entry.is_offered for entry in draft.variables.values())
    chosen = {} if is_all or not shown else {"variables": shown}
    draft.view("mid" if "slice" in view else "surface", view | chosen, why)
    if facts.bounds is not None and not facts.is_flat and walls:
        _add_scene(draft, stream, walls)
    _offer_views(draft, stream, view, walls, scalar)


def _offer_variables(draft: Draft, scalar: str, vector: str | None, pressure: str | None) -> None:
    def term(key: str) -> str:
        name = draft.facts.fields[key].name
        return name if name.isidentifier() else f"`{name}`"

    why = "A view without 'variables' draws each of these. Without a range, its extremes are found."
    banded = {"field": draft.facts.fields[scalar].name, "cmap": "turbo", "bands": 10}
    draft.variable("banded", banded, why, offered=True)
    if draft.facts.has_one_mesh:
        draft.variable("average", {"mean": scalar}, "A still; also rms, std, min and max.", True)
    draft.variable("change", {"delta": scalar}, "With a baseline; also compare.", offered=True)
    if vector:
        draft.variable("along", {"expr": f"{term(vector)}.x", "label": "Along x"}, offered=True)
    if vector and "streaks" not in draft.variables:
        draft.variable("streaks", {"lic": vector}, offered=True)
    if pressure:
        why = (
            "For Cp, write the reference pressure in place of 0, and the dynamic one in place of 1."
        )
        draft.variable(
            "Cp", {"expr": f"({term(pressure)} - 0) / 1", "invert": True}, why, offered=True
        )


def _add_scene(draft: Draft, stream: Stream | None, walls: list[str]) -> None:
    facts = draft.facts
    gravity = facts.settings.gravity if facts.settings else None
    layers: list[dict[str, Any]] = [{"surface": walls, "color": "silver", "opacity": 0.15}]
    if facts.liquid:
        why = f"Guessed from the field '{facts.liquid}': its free surface is drawn."
        water = {"color": _WATER, "opacity": 0.7}
        wetted = {"surface": walls, "only": f"{facts.liquid} > 0.5"}
        layers += [{"iso": {facts.liquid: 0.5}} | water, wetted | water]
    elif stream and stream.inlets:
        why = f"Guessed from {stream.why}: the flow comes in there."
        seeds = {"patch": [each.name for each in stream.inlets], "count": 60}
        layers.append({"streamlines": "U", "seeds": seeds, "color": "U"})
    else:
        return
    scene = [Entry("layers", Block([Entry("-", layer) for layer in layers]))]
    if gravity is not None and (axis := int(abs(gravity).argmax())) != 2:
        up = np.eye(3)[axis] * -np.sign(gravity[axis])
        direction = np.roll([-1.0, -1.25, 0.0], axis + 1) + 0.62 * up
        camera = {"direction": direction.tolist(), "up": up.tolist(), "projection": "perspective"}
        scene.append(Entry("camera", camera, "Guessed from gravity."))
    draft.view("scene", Block(scene), why)


def _offer_views(
    draft: Draft, stream: Stream | None, view: dict[str, Any], walls: list[str], scalar: str
) -> None:
    facts = draft.facts
    names = sorted(each.name for each in facts.boundaries if not each.patch.is_flat)
    if names and "slice" in view:
        more = ", …" if len(names) > _MOST_PATCHES_NAMED else "."
        why = f"Its patches are {', '.join(names[:_MOST_PATCHES_NAMED])}{more}"
        draft.view("skin", {"surface": walls or names[:1], "camera": "iso"}, why, offered=True)
    if stream and stream.inlets and facts.has("p", 1):
        inlet = {"surface": [each.name for each in stream.inlets]}
        why = f"Guessed from {stream.why}: the flow comes in there."
        draft.view("inlet", {"average": inlet, "variables": ["p"]}, why, offered=True)
