"""Exodus II. Each element block is a part."""

import re
from pathlib import Path

from vizdask.mesh.piece import Association
from vizdask.sources.model import FieldInfo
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
from vizdask.sources.vtk.formats import hdf5, netcdf


class Exodus(Format):
    name, title = "exodus", "Exodus"
    pattern = r"(e|exo|ex2|exii|exoii|g|gen)(-s\.?\d+)?(\.\d+\.\d+)?"
    has_times = True
    tensor_order = "xx yy zz xy xz yz"  # VTK joins components only if they are stored so

    def check(self, data_file: DataFile, field: str) -> None:
        netcdf.check_size(data_file.path)
        hdf5.check_size(data_file.path)

    def timeline(self, path: Path) -> Timeline:
        reader = _reader(path)
        # VTK moves the points by a vector whose name starts so.
        moves = any(name.lower().startswith("dis") for name in _arrays(reader, reader.NODAL))
        return Timeline(times_of(reader), is_static=not moves)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        reader = _reader(data_file.path)
        for kind in (reader.NODAL, reader.ELEM_BLOCK):
            for place, name in enumerate(_arrays(reader, kind)):
                reader.SetObjectArrayStatus(kind, place, fields is None or name in fields)
        names = _block_names(reader)
        for place, name in enumerate(names):
            reader.SetObjectStatus(reader.ELEM_BLOCK, place, data_file.wants(name))
        reader.SetTimeStep(data_file.step)
        reader.Update()
        blocks = blocks_of(reader.GetOutput().GetBlock(0))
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
    reader.UpdateInformation()
    return reader


def _arrays(reader: Vtk, kind: int) -> list[str]:
    return [reader.GetObjectArrayName(kind, i) for i in range(reader.GetNumberOfObjectArrays(kind))]


def _block_names(reader: Vtk) -> list[str]:
    kind = reader.ELEM_BLOCK
    names = [reader.GetObjectName(kind, place) for place in range(reader.GetNumberOfObjects(kind))]
    return [re.sub(r"^Unnamed block ID: (\d+).*", r"block_\1", name) for name in names]
