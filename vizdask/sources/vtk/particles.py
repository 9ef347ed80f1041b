"""A block of points, as a cloud of particles."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.clouds import POSITIONS
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.assembly import numpy_of
from vizdask.sources.vtk.cells import Lists
from vizdask.sources.vtk.file_format import damaged
from vizdask.sources.vtk.loading import Block


def as_cloud(fields: dict[str, FieldInfo]) -> dict[str, FieldInfo]:
    """A particle is both a point and a cell."""
    own = {name: FieldInfo(info.components, "", "point") for name, info in fields.items()}
    return {n: info for n, info in own.items() if "/" not in n} | {
        POSITIONS: FieldInfo(3, "", "point")
    }


def particle_values(cloud: Block, name: str) -> Array:
    data = cloud.data
    if name == POSITIONS:
        if not np.isfinite(positions := numpy_of(data.GetPoints().GetData())).all():
            raise damaged(cloud.path, f"in block '{cloud.name}', some coordinates are not numbers")
        return positions.astype(np.float64)
    if (values := cloud.values(name, "point")) is not None:
        return values.astype(np.float32 if values.dtype == np.float32 else np.float64)
    cells = Lists.of(data.GetVerts() if data.IsA("vtkPolyData") else data.GetCells())
    if (values := cloud.values(name, "cell")) is None or not cells.is_sound(
        data.GetNumberOfPoints()
    ):
        raise damaged(cloud.path, f"the particles of '{cloud.name}' have no field '{name}'")
    found = np.full((data.GetNumberOfPoints(), values.shape[1]), np.nan)
    found[cells.items] = values.repeat(cells.sizes, axis=0)
    return found
