"""Reading fields at a selection: the solver's, and statistics that were taken in every cell."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from vizdask._util.arrayfile import ArrayFile, CacheFile
from vizdask._util.arrays import Array, joined
from vizdask.errors import InputError
from vizdask.fields.derived import solver_fields
from vizdask.fields.evaluation import Associations
from vizdask.fields.functions import turn
from vizdask.fields.names import is_handed
from vizdask.mesh.piece import CellSelection, merge_selections
from vizdask.sources.model import Reader, Source, Step

AtStep = Callable[[Step], Array]  # threads may share it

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
        return self.at(field, [selection])(step)

    def at(self, field: str, selections: Sequence[CellSelection]) -> AtStep:
        """Joined in order. They are of one piece, whose file is read once for all its images."""
        if field in self.statistics:
            return lambda _: joined([self._statistic(field, each) for each in selections])
        if len(selections) == 1 and not selections[0].crossings:
            return partial(self._read, field, selections[0])
        merged, rows = merge_selections([replace(each, crossings=()) for each in selections])

        def at_step(step: Step) -> Array:
            values, parts = self._read(field, merged, step), zip(selections, rows, strict=True)
            return joined([self._seen(field, step, values[own], s) for s, own in parts])

        return at_step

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

    def _read(self, field: str, selection: CellSelection, step: Step) -> Array:
        if self.associations[field] == "point":
            return self.reader(step).read_points(field, step, selection.piece, selection.cells)
        values = self.reader(step).read(field, step, selection)
        return _on_mirrors(values, selection) if is_handed(field, values.shape[1]) else values

    def _seen(self, field: str, step: Step, values: Array, image: CellSelection) -> Array:
        """As they appear beyond cyclic patches: turned, and without any jump between the halves."""
        reader, moved = self.reader(step), values
        is_in_cells = self.associations[field] == "cell"
        for crossing in reversed(image.crossings):
            ends = reader.jump(field, step, image, crossing) if is_in_cells else None
            with np.errstate(all="ignore"):
                moved = moved if ends is None else moved - ends[1]
                moved = turn(crossing.motion.matrix, moved) if moved.shape[1] > 1 else moved
                moved = moved if ends is None else moved + ends[0]
        return moved.astype(values.dtype, copy=False)

    def _statistic(self, field: str, selection: CellSelection) -> Array:
        prefix = statistic_prefix(selection)
        file = next(file for file in self._files[field] if f"{prefix}/values" in file)
        whole = replace(selection, cells=file[f"{prefix}/cells"], faces=file[f"{prefix}/faces"])
        return file[f"{prefix}/values"][whole.rows_of(selection)]


def statistic_prefix(selection: CellSelection) -> str:
    """An image has values of its own, since a statistic of a component cannot be turned."""
    return " ".join([str(selection.piece), *(crossing.near for crossing in selection.crossings)])


def _on_mirrors(values: Array, selection: CellSelection) -> Array:
    """A plane of symmetry keeps just the part of a curl that it would remove from a velocity."""
    for patch in (patch for patch in selection.patches if patch.is_symmetry):
        faces, values = selection.faces_in(patch), values.copy()
        inside, normals = values[selection.owners[faces]], selection.normals[faces]
        values[len(selection.cells) :][faces] = (
            normals * (inside * normals).sum(axis=1, keepdims=True) if values.shape[1] == 3 else 0
        )
    return values
