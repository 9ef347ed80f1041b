"""A field's dimensions, as the units that a legend shows."""

import re
from typing import Any

import numpy as np

from vizdask._util.arrays import Array

_BASE = ("kg", "m", "s", "K", "mol", "A", "cd")
_SHOWN_AS = {"kg/(m·s²)": "Pa", "kg/(m·s)": "Pa·s", "kg/s³": "W/m²"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_FACTOR = re.compile(r"([*/]?)\s*([A-Za-z]+|1)(?:\s*\^\s*([-+]?\d{1,2}))?\s*")
# SI units, and openfoam.org's names for dimensions, by their powers of the base units.
_NAMES = {
    "1 dimless": (),
    "kg mass": (1,),
    "m length": (0, 1),
    "s time": (0, 0, 1),
    "K temperature": (0, 0, 0, 1),
    "mol kmol moles": (0, 0, 0, 0, 1),
    "A current": (0, 0, 0, 0, 0, 1),
    "cd Cd luminousIntensity": (0, 0, 0, 0, 0, 0, 1),
    "area": (0, 2),
    "volume": (0, 3),
    "Hz rate turbulentOmega": (0, 0, -1),
    "velocity": (0, 1, -1),
    "acceleration": (0, 1, -2),
    "momentum": (1, 1, -1),
    "density": (1, -3),
    "momentumDensity": (1, -2, -1),
    "N force": (1, 1, -2),
    "J energy kineticEnergy": (1, 2, -2),
    "W power": (1, 2, -3),
    "Pa pressure kineticEnergyDensity": (1, -1, -2),
    "kinematicPressure turbulentKineticEnergy ReynoldsStress": (0, 2, -2),
    "turbulentEpsilon": (0, 2, -3),
    "compressibility": (0, -2, 2),
    "gasConstant specificHeatCapacity": (0, 2, -2, -1),
    "kinematicViscosity turbulentViscosity": (0, 2, -1),
    "dynamicViscosity dynamicDiffusivity": (1, -1, -1),
    "thermalConductivity": (1, 1, -3, -1),
    "volumetricFlux": (0, 3, -1),
    "massFlux": (1, 0, -1),
    "heatFlux": (1, 0, -3),
    "magneticFluxDensity": (1, 0, -2, 0, 0, -1),
    "magneticFluxPressure": (1, 1, -3, 0, 0, -1),
}
_POWERS = {name: powers for names, powers in _NAMES.items() for name in names.split()}


def powers_of(words: Any) -> Array | None:
    """Of `[0 1 -1 0 0]`, `[velocity]` or `[kg m^-3]`. None for anything that is not plain SI."""
    if not isinstance(words, tuple) or not all(isinstance(word, str) for word in words):
        return None
    total, text, position = np.zeros(len(_BASE), int), " ".join(words), 0
    if len(words) in (5, 7) and all(re.fullmatch(r"[-+]?[0-9]{1,2}", word) for word in words):
        total[: len(words)] = [int(word) for word in words]
        return total
    while position < len(text):
        factor = _FACTOR.match(text, position)
        if factor is None or factor[2] not in _POWERS:
            return None
        powers, exponent = _POWERS[factor[2]], int(factor[3] or 1) * (-1 if factor[1] == "/" else 1)
        total[: len(powers)] += exponent * np.array(powers, int)
        position = factor.end()
    return total


def units_of(entry: Any) -> str:
    """Empty where they are none, or unknown."""
    powers = powers_of(entry[0]) if isinstance(entry, list) and entry else None
    if powers is None:
        return ""

    def factors(sign: int) -> list[str]:
        return [
            unit + (str(abs(power)).translate(_RAISED) if abs(power) > 1 else "")
            for unit, power in zip(_BASE, powers.tolist(), strict=True)
            if power * sign > 0
        ]

    above, below = "·".join(factors(1)), factors(-1)
    if not below:
        return above
    text = f"{above or 1}/" + (below[0] if len(below) == 1 else f"({'·'.join(below)})")
    return _SHOWN_AS.get(text, text)
