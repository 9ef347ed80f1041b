"""A Lagrangian cloud at one step. A rank that has none of its particles has none of its files."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError, InputError, Place, StepGoneError
from vizdask.sources import versions
from vizdask.sources.clouds import POSITIONS
from vizdask.sources.model import FieldInfo, Step
from vizdask.sources.openfoam.barycentric import from_tetrahedra
from vizdask.sources.openfoam.layout.rank_folders import entries_of
from vizdask.sources.openfoam.pieces import Pieces
from vizdask.sources.openfoam.syntax.files import File, open_foam, open_head
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.parser import WIDTHS, Parser
from vizdask.sources.openfoam.syntax.particles import read_records

_UNITS = {POSITIONS: "m", "d": "m", "U": "m/s", "T": "K", "age": "s", "rho": "kg/m³"}
_ROOM = 2**28  # for a well-packed file, in bytes


def cloud_names(pieces: Pieces, step: Step) -> set[str]:
    prefixes = pieces.layout.folders_of(step.name).prefixes
    folders = (f"{p}{step.name}/{region}/lagrangian" for p in prefixes for region in pieces.regions)
    return {name for folder in folders for name in entries_of(folder)}


@dataclass(frozen=True)
class Cloud:
    pieces: Pieces
    name: str
    step: Step

    @property
    def exists(self) -> bool:
        return bool(self._holders)

    def fields(self, kinds: dict[str, bool]) -> set[str]:
        """`kinds` remembers which names are those of lists of numbers."""
        if not self._holders:
            return set()
        folder = self._file("", *self._holders[0]).path
        names = {name.removesuffix(".gz") for name in entries_of(folder)}
        for name in names - {POSITIONS, "coordinates"}:
            if (key := f"{self.name}/{name}") not in kinds:
                try:
                    self.info(name)
                    kinds[key] = True
                except DamagedFileError:  # it is listed, so that reading it names it
                    continue
                except InputError:
                    kinds[key] = False
        own = {name for name in names - {"coordinates"} if kinds.get(f"{self.name}/{name}", True)}
        return own | {POSITIONS} if names else set()

    def info(self, name: str) -> FieldInfo:
        if name == POSITIONS:
            return FieldInfo(3, _UNITS[name], "point")
        with open_head(self._file(name, *self._first)) as parser:
            return FieldInfo(WIDTHS[_kind(parser)], _UNITS.get(name, ""), "point")

    def version(self, name: str, is_sampled: bool) -> str:
        ends = (self._file(name, *each).stamp() for each in self._holders[:1] + self._holders[-1:])
        middle = (self._file(name, *each).stamp() for each in self._holders[1:-1] if not is_sampled)
        return versions.field_version(f"{self._holders} {list(ends)}", " ".join(map(str, middle)))

    def written(self, name: str) -> int:
        ends = self._holders[:1] + self._holders[-1:]
        return min((self._file(name, *each).written() for each in ends), default=0)

    def why_incomplete(self, name: str) -> str | None:
        for region, leader in self._holders:
            later = (n for n in self.pieces.layout.folders_of(self.step.name).leaders if n > leader)
            file = self._file(name, region, next(later, len(self.pieces.ranks)) - 1)
            try:
                with open_foam(file, _ROOM) as parser:
                    if parser.peek() or file.block is None:  # an empty rank's block has nothing
                        (read_records if name == POSITIONS else _list_of)(parser)
            except InputError:
                return f"{file.path} is {'cut short' if file.exists() else 'missing'}"
        return None

    def positions(self, piece: int) -> Array:
        """A rank's first piece has all of its particles."""
        region, rank, block, blocks = self.pieces[piece]
        if block or not (file := self._file(POSITIONS, region, rank)).path.parent.is_dir():
            if not piece and not self._holders:
                raise StepGoneError(f"t = {self.step.name} was removed before it could be read.")
            return np.empty((0, 3))
        with open_foam(file, _ROOM) as parser:
            records = read_records(parser)
        if not np.isfinite(records.coordinates).all():
            raise Place(file.path).error("some of its positions are not numbers. Restore it.")
        if records.coordinates.shape[1] == 3:
            return records.coordinates
        if blocks > 1:
            raise Place(file.path).error(
                "these positions are barycentric, and their mesh is too large to load at once. "
                "Use the decomposed case."
            )
        return from_tetrahedra(records, self.pieces.mesh_files(region, rank), file)

    def values(self, name: str, piece: int, labels: Array) -> Array:
        if name == POSITIONS:
            values = self.positions(piece)
        else:
            with open_foam(self._file(name, *self.pieces[piece][:2]), _ROOM) as parser:
                values = (
                    (found := _list_of(parser)).read(found.precision)
                    if parser.peek()
                    else np.empty(0)
                )
        if len(values) != len(labels):
            raise Place(self._file(name, *self.pieces[piece][:2]).path).error(
                f"it has {len(values):,} values for {len(labels):,} particles. Restore it."
            )
        return values

    @property
    def _first(self) -> tuple[str, int]:
        return (*self._holders, (self.pieces.regions[0], 0))[0]

    @cached_property
    def _holders(self) -> list[tuple[str, int]]:
        """The regions and ranks that have its folder."""
        folders = self.pieces.layout.folders_of(self.step.name)
        return [
            (region, rank)
            for region in self.pieces.regions
            for rank, prefix in zip(folders.leaders, folders.prefixes, strict=True)
            if os.path.isdir(f"{prefix}{self.step.name}/{region}/lagrangian/{self.name}")  # noqa: PTH112
        ]

    def _file(self, name: str, region: str, rank: int) -> File:
        file = self.pieces.field_file(f"lagrangian/{self.name}/{name}", self.step, region, rank)
        if name == POSITIONS and not file.exists():
            other = self._file("coordinates", region, rank)
            return other if other.exists() else file
        return file


def _kind(parser: Parser) -> str:
    kind = parser.header.get("class", "").removesuffix("Field")
    if kind not in WIDTHS:
        raise Place(parser.content.path).error("it is no list of numbers. Choose another field.")
    return kind


def _list_of(parser: Parser) -> NumberList:
    return parser.numbers(_kind(parser))
