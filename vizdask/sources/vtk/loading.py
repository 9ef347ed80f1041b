"""Running a reader in this process, and taking fields from what it gives."""

import threading
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import stamp
from vizdask.errors import DamagedFileError, InputError, Place
from vizdask.mesh.piece import Association
from vizdask.sources.model import FieldInfo
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import numpy_of
from vizdask.sources.vtk.components import component_order
from vizdask.sources.vtk.curved import subdivided
from vizdask.sources.vtk.file_format import (
    BOOKKEEPING,
    Blocks,
    DataFile,
    Fields,
    Timeline,
    Vtk,
    damaged,
    text_of,
)
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.messages import VtkMessages, listen

_MOST_WARNINGS = 3
_VERTICES = (1, 2)  # VTK's types of one point, and of several

_last_loaded = threading.local()


@dataclass(frozen=True)
class Block:
    path: Path
    name: str
    data: Vtk  # None if it is empty
    origins: Array | None = None  # if cells were subdivided, the file's cell that each is part of
    cloud: "Block | None" = None  # what it holds instead, if that is only points

    @property
    def has_cuts(self) -> bool:
        """Whether neighbours may share no points, as at the cut of an O-grid."""
        is_structured = self.data is not None and self.data.IsA("vtkStructuredGrid")
        return bool(is_structured or format_of(self.path).has_separate_elements)

    def fields(self) -> dict[str, FieldInfo]:
        """A name on both cells and points is the cell field."""
        associations: tuple[Association, ...] = ("point", "cell")
        return {
            name: FieldInfo(array.GetNumberOfComponents(), "", association)
            for association in associations
            for name, array in self._arrays(association).items()
        }

    def values(self, field: str, association: Association) -> Array | None:
        """(cells or points, components), as they are stored."""
        array = self._arrays(association).get(field)
        if array is None:
            return None
        is_cell = association == "cell"
        count = self.data.GetNumberOfCells() if is_cell else self.data.GetNumberOfPoints()
        if (found := array.GetNumberOfTuples()) != count:
            raise damaged(self.path, f"'{field}' has {found} values for {count} {association}s")
        values = numpy_of(array).reshape(count, -1)
        names = [text_of(array.GetComponentName(c) or "") for c in range(values.shape[1])]
        order = component_order(names, format_of(self.path).tensor_order)
        return values if order is None else values[:, order]

    def _arrays(self, association: Association) -> dict[str, Vtk]:
        if self.data is None:
            return {}
        table = self.data.GetCellData() if association == "cell" else self.data.GetPointData()
        arrays = [table.GetArray(place) for place in range(table.GetNumberOfArrays())]
        named = {text_of(a.GetName()): a for a in arrays if a is not None and a.GetName()}
        return {name: array for name, array in named.items() if not name.startswith(BOOKKEEPING)}


def load_cached(data_file: DataFile, field: str | None) -> list[Block]:
    """Each thread keeps what it read last, since pieces are asked for in turn."""
    fields = () if field is None else (field,)
    stamps = {path: stamp(path) for path in format_of(data_file.path).files(data_file, fields)}
    if last := getattr(_last_loaded, "last", None):
        same = last[0] == data_file and field in (None, last[1])
        if same and stamps.items() <= last[2].items():
            return list(last[3])
    _last_loaded.last = last = None
    blocks = load(data_file, fields)
    _last_loaded.last = data_file, field, stamps, blocks
    return blocks


def load(data_file: DataFile, fields: Fields) -> list[Block]:
    format = format_of(data_file.path)
    found, messages = _attempt(data_file, fields, alone=not format.is_threadsafe)
    if (
        format.is_threadsafe and messages != VtkMessages()
    ):  # it may have been about another thread's file
        found, messages = _attempt(data_file, fields, alone=True)
    if isinstance(found, InputError) and not messages.errors:
        raise found
    _report(data_file, fields, messages)
    assert not isinstance(found, InputError)
    return [_block(data_file, name, data) for name, data in found if data_file.wants(name)]


def timeline(data_file: DataFile) -> Timeline:
    path = data_file.path
    with listen(alone=True) as messages:
        found = format_of(path).timeline(path)
    _report(data_file, (), messages)
    if not np.isfinite(found.times).all():
        raise damaged(path, "some of its times are not numbers")
    return found


def stored_time(data_file: DataFile) -> float | None:
    with listen(alone=True) as messages:
        time = format_of(data_file.path).stored_time(data_file.path)
    _report(data_file, (), messages)
    return time + 0.0 if time is not None and np.isfinite(time) else None


def _attempt(
    data_file: DataFile, fields: Fields, alone: bool
) -> tuple[Blocks | InputError, VtkMessages]:
    with listen(alone) as messages:
        try:
            return format_of(data_file.path).read(data_file, fields), messages
        except InputError as error:
            traceback.clear_frames(error.__traceback__)  # a reader must close its file in its turn
            return error, messages


def _report(data_file: DataFile, fields: Fields, messages: VtkMessages) -> None:
    path = data_file.path
    if messages.errors:
        format = format_of(path)
        others = [
            file.name for file in format.files(data_file, fields) if file != path and file.exists()
        ]
        what = f"it (with {', '.join(others[:4])})" if others else "it"
        cause = f'VTK cannot read {what} as {format.title}: "{messages.errors[0]}"'
        raise DamagedFileError(f"{path}: {cause}. {format.advice}")
    for warning in list(dict.fromkeys(messages.warnings))[:_MOST_WARNINGS]:
        remark(f'{path}: VTK warns: "{warning}".')


def _block(data_file: DataFile, name: str, data: Vtk) -> Block:
    if data is not None and not data.IsA("vtkDataSet"):
        raise Place(data_file.path).error(
            f"it holds a {data.GetClassName()}, not a mesh. Save it as an unstructured grid."
        )
    if data is not None and _is_cloud(data):
        cloud = Block(data_file.path, data_file.name_of(name), data)
        return Block(cloud.path, cloud.name, None, cloud=cloud)
    if data is None or not data.GetNumberOfCells():
        return Block(data_file.path, data_file.name_of(name), None)
    return Block(data_file.path, data_file.name_of(name), *subdivided(data_file.path, data))


def _is_cloud(data: Vtk) -> bool:
    if (
        not (data.IsA("vtkPolyData") or data.IsA("vtkUnstructuredGrid"))
        or not data.GetNumberOfPoints()
    ):
        return False
    if data.IsA("vtkPolyData") or not data.GetNumberOfCells():
        return bool(data.GetNumberOfCells() in (0, getattr(data, "GetNumberOfVerts", int)()))
    return bool(np.isin(numpy_of(data.GetCellTypes()), _VERTICES).all())
