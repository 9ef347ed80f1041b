"""What a file holds, in few words. Surveys are made by the reader process."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, distinct
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import WALL_MARK, DataFile
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.loading import Block, load
from vizdask.sources.vtk.particles import as_cloud

_PATCH_GROUPS = {"boundary", "patches"}


@dataclass(frozen=True)
class BlockSummary:
    """Of one block."""

    name: str
    solids: int
    sheets: int
    fields: dict[str, FieldInfo]
    bounds: Array | None  # None if the block is empty, or was not loaded
    extremes: dict[str, tuple[float, float]]
    added_cells: int = 0  # how many of its solids and sheets the file does not have
    is_wall: bool = False
    cloud: dict[str, FieldInfo] | None = None  # its particles' fields, if it may be only points

    @property
    def cells(self) -> int:
        return self.solids + self.sheets

    @property
    def is_patch(self) -> bool:
        """Whether the file sets it apart as the boundary of other blocks."""
        return not self.solids and not _PATCH_GROUPS.isdisjoint(self.name.lower().split("/")[:-1])


def survey(data_file: DataFile) -> list[BlockSummary]:
    return [_summary(block) for block in load(data_file, None)]


def survey_headers(data_file: DataFile) -> list[BlockSummary]:
    """Without bounds and extremes, where that saves loading the file."""
    headers = format_of(data_file.path).headers(data_file)
    if headers is None:
        return survey(data_file)
    return [
        BlockSummary(
            data_file.name_of(h.name),
            h.cells * h.is_solid,
            h.cells * (not h.is_solid),
            h.fields,
            None,
            {},
            cloud=None if h.is_solid else as_cloud(h.fields),
        )
        for h in headers
        if data_file.wants(h.name)
    ]


def _summary(block: Block) -> BlockSummary:
    cells, fields = cells_of(block), block.fields()
    used = {"cell": cells.types != shapes.EMPTY, "point": cells.used_points()}
    extremes = {}
    for name, info in fields.items():
        stored = block.values(name, info.association)
        assert stored is not None
        values = stored[used[info.association]].astype(np.float64)
        values = values[:, 0] if info.components == 1 else np.hypot.reduce(values, axis=1)
        if len(values := values[np.isfinite(values)]):
            extremes[name] = float(values.min()), float(values.max())
    points = cells.points[used["point"]]
    bounds = np.array([points.min(axis=0), points.max(axis=0)], float) if len(points) else None
    solids, sheets = (int(kind[cells.types].sum()) for kind in (shapes.IS_SOLID, shapes.IS_SHEET))
    origins = block.origins
    added = 0 if origins is None else solids + sheets - len(distinct(origins[used["cell"]]))
    is_wall = block.data is not None and bool(block.data.GetFieldData().HasArray(WALL_MARK))
    cloud = as_cloud(block.cloud.fields()) if block.cloud else None
    return BlockSummary(block.name, solids, sheets, fields, bounds, extremes, added, is_wall, cloud)
