"""A result in any format that VTK reads. Each block of each file is a piece."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import fingerprint, stamp
from vizdask.errors import InputError, Place, suggest
from vizdask.mesh.piece import Association, CellSelection, Mesh, Patch, PatchKind
from vizdask.sources.model import FieldInfo, Outline, Step
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.indexes import Entries, leaves
from vizdask.sources.vtk.inventory import Inventory, take_inventory
from vizdask.sources.vtk.loading import Block, held
from vizdask.sources.vtk.source import Fields, Source, damaged
from vizdask.sources.watching import Seen

_FEW_FILES = 32  # of one step; so many are watched in a case of any size
_File = TypeVar("_File")


@dataclass(frozen=True)
class Moment:
    """Where a step is stored."""

    entries: Entries
    place: int = 0  # among the times in those files


@dataclass(frozen=True, eq=False)
class VtkCase:
    path: Path
    format: str
    layout: str
    chosen: tuple[str, ...]
    moments: dict[Step, Moment] = field(repr=False)
    is_static: bool
    step: Step
    # Of the first and last sound steps, and of those where fields come or go. Each stands for the
    # steps before it, which planning never opens.
    known: dict[Step, Inventory] = field(default_factory=dict, repr=False)
    is_sampled: bool = field(default=False, repr=False)  # only the ends of many files are watched
    _middles: Seen[tuple[Entries, str], str] = field(default_factory=Seen, repr=False)

    def steps(self) -> list[Step]:
        return list(self.moments)

    def fields(self, step: Step) -> set[str]:
        return set(self._likely(step).fields)

    def templates(self, step: Step) -> set[str]:
        return set()

    def field_info(self, field: str, step: Step) -> FieldInfo:
        for inventory in (self._likely(step), *self.known.values()):
            if field in inventory.fields:
                return inventory.fields[field]
        raise Place(self.path).error(
            f"it has no field '{field}'. {suggest(field, self.fields(step))}"
        )

    def field_version(self, field: str, step: Step) -> str:
        return fingerprint(self.field_stamp(field, step))

    def mesh_version(self, step: Step) -> str:
        return fingerprint(self.at(step).mesh_stamp())

    def written(self, field: str, step: Step) -> int:
        try:
            files = _files(_few(self.sources(step)), (field,))
        except InputError:
            return 0
        return min((stamp(file) or (0, 0))[1] for file in files)

    def why_incomplete(self, field: str, step: Step) -> str | None:
        return None if self.written(field, step) else f"{self.path}: a file is missing."

    def reader(self, step: Step) -> "VtkCase":
        return self.at(step)

    def field_stamp(self, field: str, step: Step) -> object:
        return self.chosen, self.moments[step].place, self._stamps(step, (field,))

    def at(self, step: Step) -> "VtkCase":
        return replace(self, step=step)

    def mesh_stamp(self) -> object:
        place = None if self.is_static else self.moments[self.step].place
        return self.chosen, place, self._stamps(self.step, ())

    @property
    def piece_count(self) -> int:
        return len(self.sources(self.step)) * self._blocks_per_file

    def parts(self) -> list[str]:
        return list(dict.fromkeys(name for known in self.known.values() for name in known.names))

    def patches(self) -> list[Patch]:
        kinds: tuple[PatchKind, ...] = (self._outer, "sheet")
        return [
            Patch(name, kind, _groups(name), 0, 0)
            for name, present in self._likely(self.step).names.items()
            for kind, is_present in zip(kinds, present, strict=True)
            if is_present
        ]

    def cell_counts(self) -> tuple[int, int]:
        inventory = self._likely(self.step)
        return inventory.cells, inventory.most_cells

    def outline(self) -> Outline | None:
        return (self._likely(self.step) if self.is_static else self.inventory(self.step)).outline

    def point_blocks(self, piece: int) -> Iterator[Array]:
        # The reader process has survived these files if there is an outline.
        if self.outline() is not None:
            step = next(iter(self.known)) if self.is_static else self.step
            cells = cells_of(self._block(step, piece, None))
            yield cells.points[cells.used_points()].astype(np.float64)

    def mesh(self, piece: int) -> Mesh:
        from vizdask.sources.vtk.meshing import mesh_of  # planning needs no kernel

        block = self._block(self.step, piece, None)
        return mesh_of(cells_of(block), block.name, _groups(block.name), self._outer)

    def mesh_digest(self, piece: int) -> str:
        block = self._block(self.step, piece, None)
        return fingerprint(block.name, cells_of(block).digest())

    def read(self, field: str, step: Step, selection: CellSelection) -> Array:
        block = self._block(step, selection.piece, field)
        if (0 if block.data is None else block.data.GetNumberOfCells()) != selection.cell_count:
            raise damaged(block.path, f"at time {step.name} its mesh is not the one expected")
        rows = np.concatenate([selection.cells, selection.cells[selection.owners]])
        return self._take(block, field, step, "cell", rows)

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        return self._take(self._block(step, piece, field), field, step, "point", labels)

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        inventory = self.inventory(step)
        if inventory.extremes is None:
            inventory = self._inventory(step, in_full=True)
        if field not in inventory.fields:
            raise damaged(self.path, f"it has no field '{field}' at time {step.name}")
        return (inventory.extremes or {}).get(field)

    def inventory(self, step: Step) -> Inventory:
        return self.known.get(step) or self._inventory(step, in_full=False)

    def sources(self, step: Step) -> tuple[Source, ...]:
        moment, folder = self.moments[step], self.path.parent
        return _sources(folder, moment, self.chosen, stamp(folder / moment.entries[0][1]))

    def _inventory(self, step: Step, in_full: bool) -> Inventory:
        return _inventory(self.sources(step), in_full, repr(self._stamps(step, None)))

    def _likely(self, step: Step) -> Inventory:
        later = (inventory for known, inventory in self.known.items() if known.time >= step.time)
        return next(later, None) or next(reversed(self.known.values()))

    @property
    def _blocks_per_file(self) -> int:
        return max(inventory.blocks_per_file for inventory in self.known.values())

    @property
    def _outer(self) -> PatchKind:
        return "skin" if self.piece_count > 1 else "other"

    def _block(self, step: Step, piece: int, field: str | None) -> Block:
        sources = self.sources(step)
        file, place = divmod(piece, self._blocks_per_file)
        if file >= len(sources):
            raise damaged(self.path, f"at time {step.name} it lists too few pieces")
        blocks = held(sources[file], field)
        if len(blocks) > self._blocks_per_file:
            raise Place(sources[file].path).error(
                f"at time {step.name} it has more blocks than at its first and last step. "
                "Export it as .vtm files with a .pvd."
            )
        if len(sources) == 1 and all(block.data is None for block in blocks):
            raise damaged(sources[0].path, f"VTK finds no cells in it at time {step.name}")
        return blocks[place] if place < len(blocks) else Block(sources[file].path, "", None)

    def _take(
        self, block: Block, field: str, step: Step, association: Association, rows: Array
    ) -> Array:
        components = self.field_info(field, step).components
        values = block.values(field, association)
        if values is None:
            expected = any(field in k.certain.get(block.name, ()) for k in self.known.values())
            if block.data is not None and (expected or self.piece_count == 1):
                raise damaged(
                    block.path, f"it has no {association} field '{field}' at time {step.name}"
                )
            return np.full((len(rows), components), np.nan, np.float32)
        if values.shape[1] != components or rows.max(initial=-1) >= len(values):
            raise damaged(block.path, f"'{field}' has another size at time {step.name}")
        with np.errstate(over="ignore"):
            return values[rows].astype(np.float32)

    def _stamps(self, step: Step, fields: Fields) -> object:
        """Receipts hold fingerprints of these, so a change to their form redraws everything."""
        moment, folder = self.moments[step], self.path.parent
        listed = [folder / file for _, file in _few(moment.entries)]
        try:
            ends = _ends(folder, moment, self.chosen, stamp(listed[0]))
            stamps = self._stamped(listed + _files(ends, fields))
            key = moment.entries, fingerprint(stamps)  # fields and steps often share their files
            if key not in self._middles:
                sources = () if self.is_sampled else self.sources(step)
                middle = _files([source for source in sources if source not in ends], fields)
                self._middles[key] = fingerprint(self._stamped(middle)) if middle else ""
        except InputError:
            return self._stamped(listed)  # it fails the tasks that need this step, and no others
        return [*stamps, self._middles[key]] if self._middles[key] else stamps

    def _stamped(self, files: list[Path]) -> list[object]:
        return [(os.path.relpath(f, self.path.parent), stamp(f)) for f in dict.fromkeys(files)]


def _files(sources: Sequence[Source], fields: Fields) -> list[Path]:
    return [file for source in sources for file in format_of(source.path).files(source, fields)]


def _few(files: tuple[_File, ...]) -> tuple[_File, ...]:
    return files if len(files) <= _FEW_FILES else (files[0], files[-1])


def _groups(name: str) -> tuple[str, ...]:
    return tuple(name.split("/")) if "/" in name else ()


# These take a stamp only so that a changed file is read again.


@lru_cache(maxsize=64)
def _sources(
    folder: Path, moment: Moment, parts: tuple[str, ...], version: object
) -> tuple[Source, ...]:
    listed = (Source(folder / file, name, moment.place, parts) for name, file in moment.entries)
    found = (leaf for source in listed for leaf in leaves(source))
    return tuple(s for s in found if not format_of(s.path).has_one_block or s.wants(""))


@lru_cache(maxsize=1 << 14)
def _ends(
    folder: Path, moment: Moment, parts: tuple[str, ...], version: object
) -> tuple[Source, ...]:
    return _few(_sources(folder, moment, parts, version))


@lru_cache(maxsize=16)
def _inventory(sources: tuple[Source, ...], in_full: bool, version: str) -> Inventory:
    return take_inventory(sources, in_full)
