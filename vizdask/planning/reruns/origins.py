"""What each output was made from, and whether that is still there to make it again."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from vizdask._util.files import read_json, write_json
from vizdask.planning.inputs import SourceIndex
from vizdask.sources.model import Step

FORMAT_VERSION = 1

Versions = dict[str, dict[str, str]]  # by field, then by step


class Reading(NamedTuple):
    catalogue: SourceIndex
    fields: Sequence[str]
    steps: Sequence[Step]


@dataclass(frozen=True, eq=False)
class Basis:
    """What a planned output depends on, beyond the campaign's settings."""

    case: Path | None
    readings: Sequence[Reading] = ()  # also of the cases and steps that share its colour range
    program: str = ""  # a digest of the user's state or script
    program_files: Mapping[Path, object] = field(default_factory=dict)  # with their stamps


class Location(NamedTuple):
    """Both ways, since an output folder may move with its project or alone."""

    absolute: str
    relative: str

    @classmethod
    def of(cls, path: Path, root: Path) -> Self:
        return cls(str(path), os.path.relpath(path, root))

    def is_same(self, other: "Location") -> bool:
        return self.absolute == other.absolute or self.relative == other.relative


@dataclass(frozen=True)
class Origin:
    """A basis as it is stored beside an output's receipts."""

    campaign: Location
    case: Location | None
    program: str
    readings: dict[Location, Versions]

    @classmethod
    def of(cls, basis: Basis, campaign: Path, root: Path) -> Self:
        readings: dict[Location, Versions] = {}
        for catalogue, fields, steps in basis.readings:
            versions = readings.setdefault(Location.of(catalogue.case.path, root), {})
            for name in fields:
                having = catalogue.having([name], steps)
                versions.setdefault(name, {}).update(
                    (step.name, catalogue.version(name, step)) for step in having
                )
        case = Location.of(basis.case, root) if basis.case else None
        return cls(Location.of(campaign, root), case, basis.program, readings)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        found: Any = read_json(path)
        if not isinstance(found, dict) or found.get("version") != FORMAT_VERSION:
            return None
        readings = {Location(*place): versions for place, versions in found["readings"]}
        case = found["case"] and Location(*found["case"])
        return cls(Location(*found["campaign"]), case, found["program"], readings)

    def write(self, path: Path) -> None:
        readings = list(self.readings.items())
        write_json(path, {"version": FORMAT_VERSION, **vars(self), "readings": readings})

    def including(self, earlier: "Origin") -> "Origin":
        """Files of the earlier run stay until they are replaced, which may take several runs."""
        readings = {place: dict(versions) for place, versions in self.readings.items()}
        for place, versions in earlier.readings.items():
            ours = readings.setdefault(next(filter(place.is_same, readings), place), {})
            for name, steps in versions.items():
                ours[name] = steps | ours.get(name, {})
        return Origin(self.campaign, self.case, self.program, readings)

    def data_is(
        self, catalogues: Iterable[SourceIndex], root: Path
    ) -> Literal["there", "gone", "changed", "unused"]:
        opened = {Location.of(catalogue.case.path, root): catalogue for catalogue in catalogues}
        state: Literal["there", "gone", "unused"] = "there"
        for place, versions in self.readings.items():
            if not (catalogue := next((c for at, c in opened.items() if place.is_same(at)), None)):
                state = "unused"
                continue
            steps = {step.name: step for step in catalogue.steps}
            for name, known in versions.items():
                for step, version in ((steps.get(s), v) for s, v in known.items()):
                    if not (step and name in catalogue.fields(step)):
                        state = "gone"
                    elif catalogue.version(name, step) != version:
                        return "changed"
        return state
