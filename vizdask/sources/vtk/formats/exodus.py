"""Exodus II. Each element block is a part."""

import re
from pathlib import Path

from vizdask.mesh.piece import Association
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.formats.netcdf import check_size
from vizdask.sources.vtk.source import (
    Blocks,
    Fields,
    Format,
    Header,
    Source,
    Timeline,
    Vtk,
    blocks_of,
    new,
    times_of,
)


class Exodus(Format):
    name, title = "exodus", "Exodus"
    pattern = r"(e|exo|ex2|exii|exoii|g|gen)(-s\.?\d+)?(\.\d+\.\d+)?"
    has_times = True
    tensor_order = "xx yy zz xy xz yz"  # VTK joins components only if they are stored so

    def timeline(self, path: Path) -> Timeline:
        reader = _reader(path)
        # VTK moves the points by a vector whose name starts so.
        moves = any(name.lower().startswith("dis") for name in _arrays(reader, reader.NODAL))
        return Timeline(times_of(reader), is_static=not moves)

    def read(self, source: Source, fields: Fields) -> Blocks:
        reader = _reader(source.path)
        for kind in (reader.NODAL, reader.ELEM_BLOCK):
            for place, name in enumerate(_arrays(reader, kind)):
                reader.SetObjectArrayStatus(kind, place, fields is None or name in fields)
        names = _block_names(reader)
        for place, name in enumerate(names):
            reader.SetObjectStatus(reader.ELEM_BLOCK, place, source.wants(name))
        reader.SetTimeStep(source.step)
        reader.Update()
        blocks = blocks_of(reader.GetOutput().GetBlock(0))
        return [(name, data) for name, (_, data) in zip(names, blocks, strict=False)]

    def headers(self, source: Source) -> list[Header]:
        reader = _reader(source.path)
        kinds: dict[int, Association] = {reader.NODAL: "point", reader.ELEM_BLOCK: "cell"}
        fields = {
            name: FieldInfo(reader.GetNumberOfObjectArrayComponents(kind, place), "", association)
            for kind, association in kinds.items()
            for place, name in enumerate(_arrays(reader, kind))
        }
        is_solid = reader.GetDimensionality() == 3
        return [
            Header(name, reader.GetNumberOfEntriesInObject(reader.ELEM_BLOCK, p), is_solid, fields)
            for p, name in enumerate(_block_names(reader))
        ]


def _reader(path: Path) -> Vtk:
    check_size(path)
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
