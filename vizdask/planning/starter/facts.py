"""What is known of a case before anything is guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Patch
from vizdask.planning.starter.outlook import Outlook
from vizdask.sources.model import FieldInfo, Step
from vizdask.sources.openfoam.setup.boundary import FaceSample
from vizdask.sources.openfoam.setup.dictionaries import FunctionObject, Settings
from vizdask.sources.openfoam.setup.stated import Condition

AXES = "xyz"
PROBE = re.compile(r"(.+)_(\d+)(|_[xyz]+)")  # a column: the field, the number and any component

_WALL_CONDITIONS = ("noSlip", "movingWallVelocity", "rotatingWallVelocity")


class Guess(NamedTuple):
    value: float
    why: str  # what follows "Guessed from"


class Field(NamedTuple):
    name: str
    info: FieldInfo


@dataclass(frozen=True, eq=False)
class Boundary:
    patch: Patch
    faces: FaceSample | None = None
    conditions: dict[str, Condition] = field(default_factory=dict)  # by field

    @property
    def name(self) -> str:
        return self.patch.name

    @property
    def is_wall(self) -> bool:
        return "wall" in self.patch.groups or self.of("U").type in _WALL_CONDITIONS

    def of(self, field: str) -> Condition:
        return self.conditions.get(field, Condition())


HistoryKind = Literal["coefficients", "forces", "residuals", "probes", "other"]


@dataclass(frozen=True)
class History:
    name: str
    kind: HistoryKind
    columns: Sequence[str]  # none if it is in doubt whether the solver will write it

    @property
    def is_doubtful(self) -> bool:
        return not self.columns


@dataclass(frozen=True)
class Facts:
    case: str  # as the user wrote it
    layout: str
    steps: Sequence[Step]
    fields: dict[str, Field]  # by a name that can name a file
    cells: int
    middle: dict[str, Any] | None  # a view of the whole; None if the mesh is too large to tell
    boundaries: Sequence[Boundary]
    settings: Settings | None = None  # only OpenFOAM has them
    outlook: Outlook | None = None
    histories: Sequence[History] = ()
    is_unstarted: bool = False  # an OpenFOAM case that has only its start conditions
    has_ended: bool = False
    has_one_mesh: bool = False  # for certain
    are_conditions_solved: bool = False  # else most of their stored values are placeholders

    @cached_property
    def bounds(self) -> Array | None:
        """Of the mesh. They are known if the faces of the patches are."""
        samples = [each.faces for each in self.boundaries if each.faces]
        return FaceSample.join(samples).bounds if samples else None

    @cached_property
    def flat_axis(self) -> int | None:
        """That across a plane or axisymmetric case."""
        samples = [each.faces for each in self.boundaries if each.faces and each.patch.is_flat]
        return int(abs(FaceSample.join(samples).areas).sum(axis=0).argmax()) if samples else None

    @property
    def has_doubtful_fields(self) -> bool:
        """Whether some of them may never be in a solved step."""
        written = self.outlook.fields if self.outlook else ()
        return self.is_unstarted and any(each.name not in written for each in self.fields.values())

    @property
    def is_flat(self) -> bool:
        return any(each.patch.is_flat for each in self.boundaries)

    @property
    def force_objects(self) -> list[FunctionObject]:
        """Those with coefficients come first."""
        functions = self.settings.functions if self.settings else ()
        return [f for kind in ("forceCoeffs", "forces") for f in functions if f.type == kind]

    @property
    def has_phases(self) -> bool:
        return any(key.startswith("alpha.") for key in self.fields)

    @property
    def liquid(self) -> str | None:
        """The field of its fraction. That of another phase may never come near 1."""
        return next((name for name in ("alpha.water", "alpha.liquid") if self.has(name, 1)), None)

    def has(self, name: str, components: int, *units: str) -> bool:
        """Whether a field of this very name is of that kind, in one of these units if any."""
        found = self.fields.get(name)
        if not found or found.name != name or found.info.components != components:
            return False
        return not units or found.info.units in units
