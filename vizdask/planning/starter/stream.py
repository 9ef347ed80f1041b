"""Guessing the free stream: its velocity, its pressure and its density."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask.planning.starter.facts import Boundary, Facts, Guess

KINEMATIC, PASCALS = "m²/s²", "Pa"

_ALIKE = 0.02
# The key that holds the pressure of the surroundings, in the order in which they are trusted.
_AMBIENT = {
    "freestreamPressure": "freestreamValue",
    "freestream": "freestreamValue",
    "waveTransmissive": "fieldInf",
    "fixedValue": "value",
    "fixedMean": "meanValue",
    "uniformFixedValue": "uniformValue",
    "outletInlet": "outletValue",
    "totalPressure": "p0",
}
# Their stored values follow the flow inside.
_OPEN = ("inletOutlet", "zeroGradient", "slip", "calculated", "advective", "waveTransmissive")


@dataclass(frozen=True)
class Stream:
    speed: float
    direction: Array
    inlets: Sequence[Boundary]
    why: str

    @property
    def axis(self) -> int:
        return int(abs(self.direction).argmax())

    @property
    def sign(self) -> int:
        return 1 if self.direction[self.axis] > 0 else -1


def guess_stream(facts: Facts) -> Stream | None:
    """None if nothing flows in, or if the inlets differ and no function object tells."""
    inflows = [(each, rows) for each in facts.boundaries if len(rows := _inflow(each, facts))]
    stated = next((each for each in facts.force_objects if each.speed), None)
    peaks = [rows[np.linalg.norm(rows, axis=1).argmax()] for _, rows in inflows]
    inlets = [each for each, _ in inflows]
    if not peaks or not all(_are_alike(peak, peaks[0]) for peak in peaks):
        if stated and stated.speed and stated.drag is not None:
            why = f"magUInf and dragDir of '{stated.name}'"
            return Stream(stated.speed, stated.drag, inlets, why)
        return None
    speed, rows = float(np.linalg.norm(peaks[0])), inflows[0][1]
    why, mean = f"U on '{inlets[0].name}'", rows.mean(axis=0)
    if np.linalg.norm(mean) < speed / 4:  # it flows in from all sides
        return None
    if not _are_alike(mean, peaks[0]):
        why = f"the peak of {why}, which is not uniform"
        if stated and stated.speed:
            speed, why = stated.speed, f"magUInf of '{stated.name}', as the inflow is not uniform"
    elif stated and stated.speed and not _are_alike(stated.speed, speed):
        why += f". Beware that '{stated.name}' has magUInf {stated.speed:g}"
    return Stream(speed, mean / np.linalg.norm(mean), inlets, why)


def guess_pressure(facts: Facts, stream: Stream) -> Guess | None:
    """The static pressure far from the body."""
    inlets = {each.name for each in stream.inlets}
    for kind, key in _AMBIENT.items():
        found = [
            (each.name, each.of("p").numbers[key])
            for each in facts.boundaries
            if each.of("p").type == kind and key in each.of("p").numbers and not each.is_wall
            # Where the flow leaves, a total pressure is the static one.
            if kind != "totalPressure" or (inlets and each.name not in inlets)
        ]
        if found:
            values = np.concatenate([rows.ravel() for _, rows in found])
            is_level = np.ptp(values) <= _ALIKE * stream.speed**2 / 2
            return Guess(float(values.mean()), f"p on '{found[0][0]}'") if is_level else None
    return None


def guess_density(facts: Facts, stream: Stream, pressure: float) -> Guess | None:
    settings = facts.settings
    if settings and settings.density:
        return Guess(settings.density, "the fluid's properties")
    temperature = _at_inlet(stream.inlets, "T", facts)
    if settings and settings.gas_constant and temperature and pressure > 0:
        why = f"the gas law, with the fluid's molWeight and {temperature.why}"
        return Guess(pressure / (settings.gas_constant * temperature.value), why)
    if stored := _at_inlet(stream.inlets, "rho", facts):
        return stored
    stated = (each for each in facts.force_objects if each.type == "forceCoeffs")
    return next((Guess(f.density, f"rhoInf of '{f.name}'") for f in stated if f.density), None)


def _at_inlet(inlets: Iterable[Boundary], field: str, facts: Facts) -> Guess | None:
    for inlet in inlets:
        condition = inlet.of(field)
        is_stored = facts.are_conditions_solved or condition.type == "fixedValue"
        for key in ("freestreamValue", "inletValue", *["value"] * is_stored):
            if key in condition.numbers and (value := float(condition.numbers[key].mean())) > 0:
                return Guess(value, f"{field} on '{inlet.name}'")
    return None


def _inflow(boundary: Boundary, facts: Facts) -> Array:
    """Velocities on a patch that lets the flow in, and none on any other."""
    condition, none = boundary.of("U"), np.empty((0, 3))
    numbers = {key: rows for key, rows in condition.numbers.items() if rows.shape[1] == 3}
    if boundary.is_wall or boundary.patch.kind != "boundary" or condition.type in _OPEN:
        return none
    if (far := numbers.get("freestreamValue", numbers.get("UInf"))) is not None:
        return far if far.any() else none
    wind, speed = numbers.get("flowDir", none)[:1], condition.numbers.get("Uref", none)[:1]
    if wind.any() and speed.any():  # an atmospheric boundary layer, at its reference height
        return np.asarray(wind / np.linalg.norm(wind) * speed)
    is_given = condition.type == "fixedValue"
    is_stored = is_given or (facts.are_conditions_solved and boundary.faces is not None)
    rows = numbers.get("uniformValue", numbers.get("value", none) if is_stored else none)
    if not rows.any():
        return none
    if boundary.faces is None:
        return rows
    mean = rows.mean(axis=0)
    flux = boundary.faces.areas @ mean
    # One patch may be the whole far field, through which as much leaves as enters.
    scale = np.linalg.norm(mean) * boundary.faces.sizes.sum()
    return rows if flux[flux < 0].sum() < -0.05 * scale and (is_given or flux.sum() < 0) else none


def _are_alike(one: Array | float, other: Array | float) -> bool:
    return bool(np.linalg.norm(np.subtract(one, other)) <= _ALIKE * np.linalg.norm(other))
