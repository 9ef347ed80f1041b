"""Reading fields at a selection: the solver's, and statistics that were taken in every cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from vizdask._util.arrayfile import ArrayFile, CacheFile
from vizdask._util.arrays import Array
from vizdask.errors import InputError
from vizdask.fields.derived import solver_fields
from vizdask.fields.evaluation import Associations
from vizdask.fields.names import is_handed
from vizdask.mesh.piece import CellSelection
from vizdask.sources.model import Reader, Source, Step

ONE_MESH = "a statistic needs one mesh, but the mesh changes{}. Narrow 'times' to steps of one."


@dataclass(frozen=True)
class FieldReader:
    """A plain value, which threads may share."""

    source: Source
    associations: Associations
    statistics: Mapping[str, tuple[Path, ...]]  # the fields that are, with their groups' files

    def reader(self, step: Step) -> Reader:
        return self.source.reader(step)

    def read(self, field: str, step: Step, selection: CellSelection) -> Array:
        if field in self.statistics:
            return self._statistic(field, selection)
        if self.associations[field] == "point":
            return self.reader(step).read_points(field, step, selection.piece, selection.cells)
        values = self.reader(step).read(field, step, selection)
        return _on_mirrors(values, selection) if is_handed(field, values.shape[1]) else values

    def check_mesh(self, fields: tuple[str, ...], digest: str) -> None:
        """Raises if one of them is a statistic that was taken on another mesh."""
        for field in self.statistics.keys() & fields:
            for file in self._files[field]:
                file.check("all")
                if file.meta["mesh"] != digest:
                    raise InputError(ONE_MESH.format(""))

    def written(self, field: str, step: Step) -> int:
        """A cheap sign of its files, to compare before and after reading. 0 if one is gone."""
        times = [self.source.written(each, step) for each in solver_fields([field])]
        return 1 + sum(times) if all(times) else 0

    @cached_property
    def _files(self) -> dict[str, list[ArrayFile]]:
        return {field: list(map(CacheFile, paths)) for field, paths in self.statistics.items()}

    def _statistic(self, field: str, selection: CellSelection) -> Array:
        piece = selection.piece
        file = next(file for file in self._files[field] if f"{piece}/values" in file)
        cells, faces = file[f"{piece}/cells"], file[f"{piece}/faces"]
        rows = [
            cells.searchsorted(selection.cells),
            len(cells) + faces.searchsorted(selection.faces),
        ]
        return file[f"{piece}/values"][np.concatenate(rows)]


def _on_mirrors(values: Array, selection: CellSelection) -> Array:
    """A plane of symmetry keeps just the part of a curl that it would remove from a velocity."""
    for patch in (patch for patch in selection.patches if patch.is_symmetry):
        faces, values = selection.faces_in(patch), values.copy()
        inside, normals = values[selection.owners[faces]], selection.normals[faces]
        values[len(selection.cells) :][faces] = (
            normals * (inside * normals).sum(axis=1, keepdims=True) if values.shape[1] == 3 else 0
        )
    return values
