"""Exodus II. Each element block is a part."""

import re
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Association
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.assembly import numpy_of, points_of
from vizdask.sources.vtk.file_format import (
    BlockHeader,
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    blocks_of,
    new,
    times_of,
)
from vizdask.sources.vtk.formats import exodus_names, hdf5, netcdf


class Exodus(Format):
    name, title = "exodus", "Exodus"
    pattern = exodus_names.PATTERN
    has_times = True
    tensor_order = "xx yy zz xy xz yz"  # VTK joins components only if they are stored so

    def check(self, data_file: DataFile, field: str) -> None:
        netcdf.check_size(data_file.path)
        hdf5.check_size(data_file.path)

    def timeline(self, path: Path) -> Timeline:
        reader = _reader(path)
        return Timeline(times_of(reader), is_static=_displacement(reader) is None)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        reader = _reader(data_file.path)
        moving = _displacement(reader)
        for kind in (reader.NODAL, reader.ELEM_BLOCK):
            for place, name in enumerate(_arrays(reader, kind)):
                is_wanted = fields is None or name in fields or name == moving
                reader.SetObjectArrayStatus(kind, place, is_wanted)
        names = _block_names(reader)
        for place, name in enumerate(names):
            reader.SetObjectStatus(reader.ELEM_BLOCK, place, data_file.wants(name))
        reader.SetTimeStep(data_file.step)
        reader.Update()
        blocks = blocks_of(reader.GetOutput().GetBlock(0))
        positions = _positions(data_file.path)
        for _, data in blocks:
            if data is not None and data.GetNumberOfCells():
                _place_points(data, positions, moving)
        return [(name, data) for name, (_, data) in zip(names, blocks, strict=False)]

    def headers(self, data_file: DataFile) -> list[BlockHeader]:
        reader = _reader(data_file.path)
        kinds: dict[int, Association] = {reader.NODAL: "point", reader.ELEM_BLOCK: "cell"}
        fields = {
            name: FieldInfo(reader.GetNumberOfObjectArrayComponents(kind, place), "", association)
            for kind, association in kinds.items()
            for place, name in enumerate(_arrays(reader, kind))
        }
        is_solid = reader.GetDimensionality() == 3
        return [
            BlockHeader(
                name, reader.GetNumberOfEntriesInObject(reader.ELEM_BLOCK, p), is_solid, fields
            )
            for p, name in enumerate(_block_names(reader))
        ]


def _reader(path: Path) -> Vtk:
    netcdf.check_size(path)
    reader = new("IOExodus", "vtkExodusIIReader")
    reader.SetFileName(str(path))
    reader.SetGenerateObjectIdCellArray(False)
    reader.SetGenerateImplicitNodeIdArray(True)
    reader.SetApplyDisplacements(False)
    reader.UpdateInformation()
    return reader


def _displacement(reader: Vtk) -> str | None:
    """As in ParaView, the first vector whose name starts so moves the points."""
    for place, name in enumerate(_arrays(reader, reader.NODAL)):
        is_vector = reader.GetNumberOfObjectArrayComponents(reader.NODAL, place) in (2, 3)
        if is_vector and name.lower().startswith("dis"):
            return name
    return None


def _positions(path: Path) -> Array:
    """VTK rounds them to single precision."""
    stored = netcdf.read_fixed(path, ["coord", "coordx", "coordy", "coordz"])
    axes = list(stored["coord"] if "coord" in stored else stored.values())
    positions = np.zeros((len(axes[0]) if axes else 0, 3))
    for axis, values in enumerate(axes):
        positions[:, axis] = values
    return positions


def _place_points(data: Vtk, positions: Array, moving: str | None) -> None:
    table = data.GetPointData()
    own = positions[numpy_of(table.GetArray("ImplicitNodeId")) - 1]
    table.RemoveArray("ImplicitNodeId")
    if moving and (array := table.GetArray(moving)) is not None:
        own[:, : array.GetNumberOfComponents()] += numpy_of(array)
    data.SetPoints(points_of(own))


def _arrays(reader: Vtk, kind: int) -> list[str]:
    return [reader.GetObjectArrayName(kind, i) for i in range(reader.GetNumberOfObjectArrays(kind))]


def _block_names(reader: Vtk) -> list[str]:
    kind = reader.ELEM_BLOCK
    names = [reader.GetObjectName(kind, place) for place in range(reader.GetNumberOfObjects(kind))]
    return [re.sub(r"^Unnamed block ID: (\d+).*", r"block_\1", name) for name in names]
