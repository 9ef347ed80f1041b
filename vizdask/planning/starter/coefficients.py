"""The constants and formulas of the pressure coefficient and of the drag."""

from typing import NamedTuple

from vizdask.planning.starter.draft import Draft
from vizdask.planning.starter.facts import AXES
from vizdask.planning.starter.rounding import places, significant
from vizdask.planning.starter.stream import (
    KINEMATIC,
    PASCALS,
    Stream,
    guess_density,
    guess_pressure,
)


class Coefficient(NamedTuple):
    name: str  # of the variable
    excess: str  # formulas of the pressure above the free stream's,
    dynamic: str  # and of the dynamic pressure


def add_cp(draft: Draft, stream: Stream, top: float) -> Coefficient | None:
    """Where a part of it is not known, it is only offered."""
    facts, style = draft.facts, {"range": [-top, top], "invert": True}
    why = f"Guessed from {stream.why}. The stream runs along {heading_of(stream)}."
    speed = draft.constant("U_inf", significant(stream.speed, 6), why)
    if not facts.has("p", 1, KINEMATIC, PASCALS):
        return None
    is_kinematic = facts.has("p", 1, KINEMATIC)
    pressure = guess_pressure(facts, stream)
    density = None if is_kinematic or not pressure else guess_density(facts, stream, pressure.value)
    if not pressure or not (density or is_kinematic):
        level = f"{pressure.value:.9g}" if pressure else "0"
        lacking = [f"pressure in place of {level}"] * (not pressure)
        lacking += ["density in place of 1"] * (not is_kinematic)
        why = f"For Cp, write the free stream's {', and its '.join(lacking)}. Then use it for p."
        formula = f"(p - {level}) / (0.5 * {'1 * ' * (not is_kinematic)}{speed}**2)"
        draft.variable("Cp", {"expr": formula, **style}, why, offered=True)
        return None
    level = draft.constant("p_inf", significant(pressure.value, 9), f"Guessed from {pressure.why}.")
    excess, dynamic = f"p - {level}", f"0.5 * {speed}**2"
    if density:
        value, why = significant(density.value, 5), f"Guessed from {density.why}."
        dynamic = f"0.5 * {draft.constant('rho_inf', value, why)} * {speed}**2"
    why = f"Guessed from its dimensions: p is {'kinematic' if is_kinematic else 'in pascals'}."
    name = draft.variable("Cp", {"expr": f"({excess}) / ({dynamic})", **style}, why)
    return Coefficient(name, excess, dynamic)


def add_drag(draft: Draft, stream: Stream, cp: Coefficient, area: float | None) -> tuple[str, str]:
    """The variable whose integral over the body is its drag, and the name of that integral."""
    facts, axis = draft.facts, AXES[stream.axis]
    has_shear = facts.has("wallShearStress", 3, facts.fields["p"].info.units)
    # `normal` points into the wall, and the stored stress is that on the fluid.
    force = f"({cp.excess}) * normal" + " - wallShearStress" * has_shear
    if is_along_axis(stream):
        along = f"{'-' * (stream.sign < 0)}({force}).{axis}"
    else:
        along = f"dot({force}, vector({', '.join(map(str, places(stream.direction, 1e-4)))}))"
    scale, words = cp.dynamic, "Drag area Cd·A (m²)"
    if area:
        why = "Guessed from the greater of the body's length and width, times the mesh's thickness."
        scale, words = f"{scale} * {draft.constant('A_ref', significant(area, 4), why)}", "Cd"
    why = "" if has_shear else "Friction is left out, as the case has no wallShearStress."
    name = draft.variable("drag", {"expr": f"{along} / ({scale})"}, why)
    return name, words + ", of pressure alone" * (not has_shear)


def is_along_axis(stream: Stream) -> bool:
    return bool(abs(stream.direction[stream.axis]) > 1 - 1e-8)


def heading_of(stream: Stream) -> str:
    if is_along_axis(stream):
        return f"{'+' if stream.sign > 0 else '-'}{AXES[stream.axis]}"
    return f"({', '.join(f'{part:g}' for part in places(stream.direction, 0.1))})"
