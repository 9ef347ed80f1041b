"""A result in any format that VTK reads. Each block of each file is a piece."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import fingerprint
from vizdask._util.plugins import Plugin
from vizdask.errors import InputError, Place, suggest
from vizdask.mesh.piece import Association, CellSelection, Crossing, Mesh, Patch, PatchKind
from vizdask.sources import versions
from vizdask.sources.clouds import POSITIONS, cloud_field, cloud_of
from vizdask.sources.model import FieldInfo, Outline, Step
from vizdask.sources.versions import Memo
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import DataFile, Fields, damaged, is_chosen
from vizdask.sources.vtk.inventory import Inventory, take_inventory
from vizdask.sources.vtk.loading import Block, load_cached
from vizdask.sources.vtk.particles import particle_values
from vizdask.sources.vtk.step_files import Stamps, StepFiles


@dataclass(frozen=True, eq=False)
class VtkCase:
    path: Path
    format: str
    layout: str
    chosen: tuple[str, ...]
    step_files: dict[Step, StepFiles] = field(repr=False)
    is_static: bool
    step: Step
    # Of the first and last sound steps, and of those where fields come or go. Each stands for the
    # steps before it, which planning never opens.
    known: dict[Step, Inventory] = field(default_factory=dict, repr=False)
    sampled_from: float = math.inf  # the time from which only the ends of many files are watched
    clouds: tuple[str, ...] = ()
    plugins: tuple[Plugin, ...] = ()  # that read its files
    _shared_stamps: Memo[int, Stamps] = field(default_factory=Memo, repr=False)

    @property
    def has_field_files(self) -> bool:
        return False

    def steps(self) -> list[Step]:
        return list(self.step_files)

    def listings(self) -> list[Path]:
        last = next(reversed(self.step_files.values()))
        return [self.path.parent, self.path, last.folder / last.entries[0][1]]

    def end_time(self) -> None:
        return None

    def fields(self, step: Step) -> set[str]:
        stored, of_clouds = self.step_files.get(step), set(self._cloud_fields)
        if stored is None or stored.fields is None:
            return set(self._likely(step).fields) | of_clouds
        known = {name for inventory in self.known.values() for name in inventory.fields}
        return (known & stored.fields) | of_clouds

    def cloud_names(self, step: Step) -> set[str]:
        return {name for known in self.known.values() for name in known.clouds}

    @cached_property
    def _cloud_fields(self) -> dict[str, FieldInfo]:
        """Every step has them, since its block may be empty."""
        return {
            cloud_field(cloud, name): info
            for cloud in self.clouds
            for known in self.known.values()
            for block, fields in known.clouds.items()
            if is_chosen(block, [cloud])
            for name, info in fields.items()
        }

    def templates(self, step: Step) -> set[str]:
        return set()

    def field_info(self, field: str, step: Step) -> FieldInfo:
        if field in self._cloud_fields:
            return self._cloud_fields[field]
        for inventory in (self._likely(step), *self.known.values()):
            if field in inventory.fields:
                return inventory.fields[field]
        raise Place(self.path).error(
            f"it has no field '{field}'. {suggest(field, self.fields(step))}"
        )

    def field_version(self, field: str, step: Step) -> str:
        stamps = self._stamps(step, (cloud_of(field)[1],))
        return versions.field_version(f"{self._reading} {step.time} {stamps.ends}", stamps.middle)

    def mesh_version(self, step: Step) -> str:
        place = None if self.is_static else self.step_files[step].place
        stamps = self._stamps(step, ())
        return versions.mesh_version(f"{self._reading} {place} {stamps.ends} {stamps.middle}")

    @cached_property
    def _reading(self) -> str:
        """What its values depend on, besides its files."""
        return " ".join([str(self.chosen), *(f"{e.package} {e.version}" for e in self.plugins)])

    def has_other_mesh(self, step: Step, other: Step) -> bool:
        def differ(*inventories: Inventory) -> bool:
            outlines = (each.outline for each in inventories if each.outline)
            return len({(each.cells, *each.bounds.ravel()) for each in outlines}) > 1

        with suppress(InputError):  # the tasks that read a damaged step tell of it
            # Further steps are opened only if those that are known differ.
            return differ(*self.known.values()) and differ(*map(self.inventory, (step, other)))
        return False

    def steps_with_mesh(self) -> set[str]:
        return set()

    def is_only_on_walls(self, field: str, step: Step) -> bool:
        known = self._likely(step)
        having = [name for name, fields in known.certain.items() if field in fields]
        return bool(having) and known.interior.isdisjoint(having)

    def written(self, field: str, step: Step) -> int:
        return self.step_files[step].written(self.chosen, cloud_of(field)[1])

    def why_incomplete(self, field: str, step: Step) -> str | None:
        return self.step_files[step].why_incomplete(self.chosen, cloud_of(field)[1])

    def reader(self, step: Step) -> "VtkCase":
        return self.at(step)

    def at(self, step: Step) -> "VtkCase":
        return replace(self, step=step)

    @property
    def piece_count(self) -> int:
        return len(self.data_files(self.step)) * self._blocks_per_file

    def parts(self) -> list[str]:
        return list(dict.fromkeys(name for known in self.known.values() for name in known.names))

    def patches(self) -> list[Patch]:
        kinds: tuple[PatchKind, ...] = (self._outer, "sheet")
        known = self._likely(self.step)
        # As in OpenFOAM, a patch that is named so comes before the group.
        walls = () if any("wall" in _groups(name) for name in known.names) else known.walls
        return [
            Patch(name, kind, _groups(name) + ("wall",) * (name in walls), 0, 0)
            for name, present in known.names.items()
            for kind, is_present in zip(kinds, present, strict=True)
            if is_present
        ]

    def cell_counts(self) -> tuple[int, int]:
        inventory = self._likely(self.step)
        return inventory.cells, inventory.most_cells

    def outline(self) -> Outline | None:
        return self.inventory(self._surveyed_step).outline

    def point_blocks(self, piece: int) -> Iterator[Array]:
        # The reader process has survived these files if there is an outline.
        if self.outline() is not None:
            cells = cells_of(self._block(self._surveyed_step, piece, None))
            yield cells.points[cells.used_points()].astype(np.float64)

    def mesh(self, piece: int) -> Mesh:
        from vizdask.sources.vtk.meshing import mesh_of  # planning needs no kernel

        block = self._block(self.step, piece, None)
        mesh = mesh_of(cells_of(block), block.name, _groups(block.name), self._outer)
        return replace(mesh, part=block.name, has_cuts=block.has_cuts)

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
        cloud, name = cloud_of(field)
        block = self._block(step, piece, None if cloud and name == POSITIONS else name)
        if not cloud:
            return self._take(block, field, step, "point", labels)
        if not block.cloud or len(values := particle_values(block.cloud, name)) != len(labels):
            raise damaged(block.path, f"at time {step.name} its particles are not those expected")
        return values

    def particles(self, cloud: str, step: Step, piece: int) -> Array:
        block = self._block(step, piece, None)
        is_held = block.cloud and is_chosen(block.name, [cloud])
        return (
            particle_values(block.cloud, POSITIONS) if is_held and block.cloud else np.empty((0, 3))
        )

    def jump(self, field: str, step: Step, selection: CellSelection, crossing: Crossing) -> None:
        """Its meshes have no cyclic pairs."""

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        inventory = self.inventory(step)
        if inventory.extremes is None:
            inventory = self._inventory(step, in_full=True)
        if field not in inventory.fields:
            raise damaged(self.path, f"it has no field '{field}' at time {step.name}")
        return (inventory.extremes or {}).get(field)

    def inventory(self, step: Step) -> Inventory:
        return self.known.get(step) or self._inventory(step, in_full=False)

    def data_files(self, step: Step) -> tuple[DataFile, ...]:
        return self.step_files[step].data_files(self.chosen)

    def _inventory(self, step: Step, in_full: bool) -> Inventory:
        stamps = self.step_files[step].stamps(self.chosen, None, step.time >= self.sampled_from)
        return _inventory(self.data_files(step), in_full, stamps)

    def _likely(self, step: Step) -> Inventory:
        later = (inventory for known, inventory in self.known.items() if known.time >= step.time)
        return next(later, None) or next(reversed(self.known.values()))

    @property
    def _surveyed_step(self) -> Step:
        """One with this step's mesh, which is already known if there is such a one."""
        own = self.step_files[self.step].entries
        alike = (step for step in self.known if self.step_files[step].entries == own)
        return next(alike, self.step) if self.is_static else self.step

    @property
    def _blocks_per_file(self) -> int:
        return max(inventory.blocks_per_file for inventory in self.known.values())

    @property
    def _outer(self) -> PatchKind:
        return "skin" if self.piece_count > 1 else "other"

    def _block(self, step: Step, piece: int, field: str | None) -> Block:
        data_files = self.data_files(step)
        file, place = divmod(piece, self._blocks_per_file)
        if file >= len(data_files):
            raise damaged(self.path, f"at time {step.name} it lists too few pieces")
        blocks = load_cached(data_files[file], field)
        if len(blocks) > self._blocks_per_file:
            raise Place(data_files[file].path).error(
                f"at time {step.name} it has more blocks than at its first and last step. "
                "Export it as .vtm files with a .pvd."
            )
        if len(data_files) == 1 and not self.clouds and all(block.data is None for block in blocks):
            raise damaged(data_files[0].path, f"VTK finds no cells in it at time {step.name}")
        return blocks[place] if place < len(blocks) else Block(data_files[file].path, "", None)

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
            return np.full((len(rows), components), np.nan)
        if values.shape[1] != components or rows.max(initial=-1) >= len(values):
            raise damaged(block.path, f"'{field}' has another size at time {step.name}")
        is_single = values.dtype == np.float32
        return values[rows].astype(np.float32 if is_single else np.float64, copy=False)

    def _stamps(self, step: Step, fields: Fields) -> Stamps:
        stored = self.step_files[step]
        key = id(stored.entries)  # steps in the same files share them, and hashing many is slow
        if stamps := self._shared_stamps.get(key):
            return stamps
        stamps = stored.stamps(self.chosen, fields, step.time >= self.sampled_from)
        if stamps.is_shared:
            self._shared_stamps[key] = stamps
        return stamps


def _groups(name: str) -> tuple[str, ...]:
    return tuple(name.split("/")) if "/" in name else ()


@lru_cache(maxsize=16)  # it takes the stamps only so that a changed file is read again
def _inventory(data_files: tuple[DataFile, ...], in_full: bool, stamps: Stamps) -> Inventory:
    return take_inventory(data_files, in_full)
