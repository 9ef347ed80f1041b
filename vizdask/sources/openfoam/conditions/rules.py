"""How each type of boundary condition gives its values, where the file does not store them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Patch
from vizdask.sources.openfoam.conditions.time_functions import NotWorkedOut, value_at
from vizdask.sources.openfoam.conditions.transforms import mirrored, projected
from vizdask.sources.openfoam.syntax.scopes import Dictionary, Unknown, first_unknown
from vizdask.sources.openfoam.values import Expected

SYMMETRIES = ("symmetry", "symmetryPlane")
# A `value` beside these is left over from another type.
NEVER_STORED = ("noSlip", "zeroGradient", "slip", *SYMMETRIES)
# In start conditions, `value` is a placeholder that these overwrite at once.
_PLACEHOLDERS = ("fixedGradient", "partialSlip", "fixedNormalSlip", "surfaceNormalFixedValue")


class Surroundings(Protocol):
    """What a few conditions need besides the field's file. Asking for it may load the mesh."""

    @property
    def time(self) -> float: ...

    def depths(self, faces: Array) -> Array:
        """How far each face's cell centre lies behind it."""

    def wall_velocity(self, patch: Patch, faces: Array) -> Array | None:
        """None where the field is no velocity, or no zone rotates."""


@dataclass(frozen=True)
class NoMesh:
    """For trying a condition on none of its faces."""

    time: float

    def depths(self, faces: Array) -> Array:
        return np.empty(0)

    def wall_velocity(self, patch: Patch, faces: Array) -> None:
        return None


@dataclass(frozen=True)
class Faces:
    """Some faces of one patch."""

    patch: Patch
    numbers: Array  # in the mesh's files
    inside: Array  # the values in their cells
    normals: Array
    expected: Expected
    surroundings: Surroundings

    def listed(self, condition: Dictionary, key: str, width: int = 0) -> Array:
        """A setting that has a value for each face, by default of the field's kind."""
        self._require(condition, key)
        expected = replace(self.expected, width=width or self.expected.width)
        return expected.take(condition[key], self.numbers - self.patch.start)

    def timed(self, condition: Dictionary, key: str, width: int = 0) -> Array:
        """Likewise one that may vary with time."""
        self._require(condition, key)
        if isinstance(condition[key], list) and condition[key][:1] == ["nonuniform"]:
            return self.listed(condition, key, width)
        return value_at(condition, key, self.surroundings.time, width or self.expected.width)

    def extrapolated(self, gradients: Array) -> Array:
        if not gradients.any():
            return self.inside
        return np.asarray(self.inside + gradients * self.surroundings.depths(self.numbers)[:, None])

    def along_normals(self, condition: Dictionary, speeds: Array) -> Array:
        if self.expected.width != 3:
            raise NotWorkedOut("it is a condition for vectors")
        ramp = self.timed(condition, "ramp", 1) if "ramp" in condition else 1
        return np.asarray(speeds * ramp * self.normals)

    def _require(self, condition: Dictionary, key: str) -> None:
        missing = condition.gap or Unknown(f"it has no '{key}'")
        if unknown := first_unknown(condition.get(key, missing)):
            raise self.expected.unknown(unknown)


def _no_slip(_: Dictionary, faces: Faces) -> Array:
    is_vector = faces.expected.width == 3
    velocity = faces.surroundings.wall_velocity(faces.patch, faces.numbers) if is_vector else None
    return np.zeros_like(faces.inside) if velocity is None else velocity


def _slip(_: Dictionary, faces: Faces) -> Array:
    return mirrored(faces.inside, faces.normals)


def _partial_slip(condition: Dictionary, faces: Faces) -> Array:
    wall = faces.listed(condition, "refValue") if "refValue" in condition else 0
    share = faces.listed(condition, "valueFraction", 1)
    return np.asarray(share * wall + (1 - share) * projected(faces.inside, faces.normals))


def _fixed_normal_slip(condition: Dictionary, faces: Faces) -> Array:
    fixed = faces.listed(condition, "fixedValue")
    if faces.expected.width != 3:
        raise NotWorkedOut("it is a condition for vectors")
    return np.asarray(fixed + projected(faces.inside - fixed, faces.normals))


def _mixed(condition: Dictionary, faces: Faces) -> Array:
    share = faces.listed(condition, "valueFraction", 1)
    free = faces.extrapolated((1 - share != 0) * faces.listed(condition, "refGradient"))
    return np.asarray(share * faces.listed(condition, "refValue") + (1 - share) * free)


def _scaled(condition: Dictionary, faces: Faces) -> Array:
    inner = condition.get("refValue")
    if not isinstance(inner, Dictionary):
        raise NotWorkedOut("its 'refValue' is not a condition")
    return np.asarray(faces.timed(condition, "scale", 1) * values_on(inner, faces))


def _uniform_normal(condition: Dictionary, faces: Faces) -> Array:
    return faces.along_normals(condition, faces.timed(condition, "uniformValue", 1))


Rule = Callable[[Dictionary, Faces], Array]
_RULES: dict[str, Rule] = {
    "zeroGradient": lambda _, faces: faces.inside,
    "noSlip": _no_slip,
    **dict.fromkeys(("slip", *SYMMETRIES), _slip),
    "partialSlip": _partial_slip,
    "fixedNormalSlip": _fixed_normal_slip,
    "fixedGradient": lambda c, faces: faces.extrapolated(faces.listed(c, "gradient")),
    "uniformFixedGradient": lambda c, faces: faces.extrapolated(faces.timed(c, "uniformGradient")),
    "mixed": _mixed,
    "zeroFixedValue": lambda _, faces: np.zeros_like(faces.inside),
    "uniformFixedValue": lambda c, faces: faces.timed(c, "uniformValue"),
    "scaledFixedValue": _scaled,
    "surfaceNormalFixedValue": lambda c, f: f.along_normals(c, f.listed(c, "refValue", 1)),
    "surfaceNormalUniformFixedValue": _uniform_normal,
    "uniformNormalFixedValue": _uniform_normal,
}
# The solver stores the values of these, and begins with the following where it is given none.
_START_RULES: dict[str, Rule] = {
    **dict.fromkeys(
        ("inletOutlet", "outletInlet", "fixedFluxPressure", "advective", "waveTransmissive"),
        _RULES["zeroGradient"],
    ),
    "totalPressure": lambda c, faces: faces.listed(c, "p0"),
    "uniformTotalPressure": lambda c, faces: faces.timed(c, "p0"),
    "prghPressure": lambda c, faces: faces.listed(c, "p"),
    "totalTemperature": lambda c, faces: faces.listed(c, "T0"),
    "uniformInletOutlet": lambda c, faces: faces.timed(c, "uniformInletValue"),
}


def stored_key(condition: Dictionary, time: float) -> str | None:
    """The entry that holds its values, if one does."""
    kind = condition.word("type")
    if kind in NEVER_STORED or (time == 0 and kind in _PLACEHOLDERS):
        return None
    return next((key for key in ("value", "freestreamValue") if key in condition), None)


def values_on(condition: Dictionary, faces: Faces) -> Array:
    """Raises `NotWorkedOut` for a sound condition whose values only the solver could give."""
    kind = condition.word("type")
    if unknown := first_unknown(condition.get("type")):
        raise faces.expected.unknown(unknown)
    if key := stored_key(condition, faces.surroundings.time):
        return faces.listed(condition, key)
    if condition.gap and kind not in NEVER_STORED:
        raise faces.expected.unknown(condition.gap)
    if rule := _RULES.get(kind) or _START_RULES.get(kind):
        with np.errstate(over="ignore", invalid="ignore"):
            return rule(condition, faces)
    if kind.startswith("coded"):
        raise faces.expected.unknown(Unknown(f"{kind} is never run"))
    if kind in ("", "calculated", "fixedValue"):
        place, name = faces.expected.place, faces.patch.name
        raise place.error(f"patch '{name}' has no value. Restore the file.")
    raise NotWorkedOut(f"its type, {kind[:80]}, stores none")
