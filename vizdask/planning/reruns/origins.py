"""What each output was made from, and whether that is still there to make it again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from vizdask._util.files import read_json, write_json
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.store.places import Location

FORMAT_VERSION = 1

Versions = dict[str, dict[str, str]]  # by field, then by step


class Reading(NamedTuple):
    case: SourceIndex
    field: str
    steps: Names


@dataclass(frozen=True, eq=False)
class Basis:
    """What a planned output depends on, beyond the campaign's settings."""

    case: Path | None
    readings: Sequence[Reading] = ()  # also of the cases and steps that share its colour range
    program: str = ""  # a digest of the user's state or script
    program_files: Mapping[Path, object] = field(default_factory=dict)  # with their stamps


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
        for index, name, steps in basis.readings:
            versions = readings.setdefault(Location.of(index.path, root), {})
            versions.setdefault(name, {}).update(index.versions(name, steps))
        case = Location.of(basis.case, root) if basis.case else None
        return cls(Location.of(campaign, root), case, basis.program, readings)

    @classmethod
    def read(cls, path: Path) -> "Origin | None":
        """With its supplements."""
        if not (origin := cls._read_one(path)):
            return None
        for later in filter(None, map(cls._read_one, supplements(path))):
            for place, versions in later.readings.items():
                known = origin.readings.setdefault(place, {})
                for name, steps in versions.items():
                    known.setdefault(name, {}).update(steps)
        return origin

    @classmethod
    def _read_one(cls, path: Path) -> Self | None:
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
        self, indexes: Iterable[SourceIndex], root: Path, current: "Origin | None" = None
    ) -> Literal["there", "gone", "changed", "unused"]:
        """An archived step is there only if the `current` origin of the output draws it too."""
        opened = {Location.of(index.path, root): index for index in indexes}
        state: Literal["there", "gone", "unused"] = "there"
        for place, versions in self.readings.items():
            if not (at := next(filter(place.is_same, opened), None)):
                state = "unused"
                continue
            index, drawn = opened[at], current.readings.get(at, {}) if current else {}
            for name, known in versions.items():
                for step, version in known.items() - drawn.get(name, {}).items():
                    if not index.is_live(name, step):
                        state = "gone"
                    elif index.versions(name, (step,))[step] != version:
                        return "changed"
        return state


def supplement(path: Path, chunk: int) -> Path:
    """Beside a solver each chunk's origin has a file of its own, so that none grows."""
    return path.with_stem(f"{path.stem}-{chunk:06d}")


def supplements(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"{path.stem}-*{path.suffix}"))
