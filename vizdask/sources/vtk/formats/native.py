"""VTK's XML and HDF5 formats."""

import math
import re
from contextlib import suppress
from pathlib import Path

from vizdask.mesh.piece import Association
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.file_format import (
    BOOKKEEPING,
    BlockHeader,
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    damaged,
    mapped,
    new,
    run,
    select,
    times_of,
)
from vizdask.sources.vtk.formats import hdf5, text_points, xml_steps, xml_times

_XML_TYPE = re.compile(
    rb"<VTKFile[^>]*\stype\s*=\s*[\"']"
    rb"(UnstructuredGrid|PolyData|StructuredGrid|RectilinearGrid|ImageData)[\"']"
)
_CURVING = re.compile(rb"(?:HigherOrderDegrees|RationalWeights)=[\"']([^\"']+)")
_TAG = re.compile(rb"<(/?\w+)([^<>]*)>")
_ATTRIBUTE = re.compile(r"(\w+)\s*=\s*([\"'])(.*?)\2")
_ASSOCIATIONS: dict[bytes, Association] = {b"CellData": "cell", b"PointData": "point"}


class Xml(Format):
    name, title, pattern = "vtk-xml", "VTK XML", "vt[upsri]"
    has_one_block = has_times = is_threadsafe = True

    def timeline(self, path: Path) -> Timeline:
        return Timeline(xml_times.steps_in(path))

    def stored_time(self, path: Path) -> float | None:
        return xml_times.time_in(path)

    def check(self, data_file: DataFile, field: str) -> None:
        _xml_type(data_file.path)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        path = data_file.path
        if steps := xml_times.steps_in(path):
            if data_file.step >= len(steps):
                raise damaged(path, f"it has only {len(steps)} steps now")
            return _read_xml(path, fields, xml_steps.one_step(data_file, len(steps)))
        blocks = _read_xml(path, fields, None)
        if text_points.are_rounded(blocks) and (content := text_points.in_double(path)):
            return _read_xml(path, fields, content)
        return blocks

    def headers(self, data_file: DataFile) -> list[BlockHeader] | None:
        if xml_times.steps_in(data_file.path):
            return None
        is_solid, cells = _xml_type(data_file.path) != "PolyData", 0
        fields: dict[str, FieldInfo] = {}
        section = None
        with mapped(data_file.path) as content:
            place = 0
            while (place := content.find(b"<", place) + 1) > 0:
                tag = _TAG.match(content[place - 1 : place + 1000])
                if tag is None:
                    continue
                given = {m[1]: m[3] for m in _ATTRIBUTE.finditer(tag[2].decode(errors="replace"))}
                name = given.get("Name", "vtkGhostType")
                if tag[1] == b"AppendedData":
                    break
                if tag[1] == b"Piece" and "Extent" in given:
                    ends = [int(end) for end in given["Extent"].split()]
                    counts = [high - low for low, high in zip(ends[::2], ends[1::2], strict=True)]
                    cells, is_solid = cells + math.prod(filter(None, counts)), all(counts)
                elif tag[1] == b"Piece":
                    kinds = ("Cells", "Polys", "Strips")
                    cells += sum(int(given.get(f"NumberOf{kind}", 0)) for kind in kinds)
                elif tag[1].lstrip(b"/") in _ASSOCIATIONS:
                    section = None if tag[2].endswith(b"/") else _ASSOCIATIONS.get(tag[1])
                elif section and tag[1] == b"DataArray" and not name.startswith(BOOKKEEPING):
                    info = FieldInfo(int(given.get("NumberOfComponents", 1)), "", section)
                    fields[name] = info if section == "cell" else fields.get(name, info)
        return [BlockHeader("", cells, is_solid, fields)]


def _read_xml(path: Path, fields: Fields, content: bytes | None) -> Blocks:
    reader = new("IOXML", f"vtkXML{_xml_type(path)}Reader")
    if content:
        text_points.feed(reader, content)
    else:
        reader.SetFileName(str(path))
    reader.UpdateInformation()
    wanted = None if fields is None else {*fields, *_mesh_arrays(path)}
    select(wanted, reader.GetCellDataArraySelection(), reader.GetPointDataArraySelection())
    return run(reader, DataFile(path))


def _mesh_arrays(path: Path) -> list[str]:
    """The degrees and weights of curved cells may have any name."""
    with mapped(path) as content:
        return [name.decode(errors="replace") for name in _CURVING.findall(content[:65536])]


def _xml_type(path: Path) -> str:
    with mapped(path) as content:
        head, tail = content[:8192], content[-4096:]
    if b"</VTKFile>" not in tail:
        raise damaged(path, "it is cut short: it does not end with </VTKFile>")
    if not (found := _XML_TYPE.search(head)):
        raise damaged(path, "it does not start like a VTK XML mesh")
    return found[1].decode()


class VtkHdf(Format):
    name, title, pattern = "vtkhdf", "VTKHDF", "vtkhdf|hdf"
    has_times = True

    def check(self, data_file: DataFile, field: str) -> None:
        hdf5.check_size(data_file.path)

    def timeline(self, path: Path) -> Timeline:
        reader = self._reader(path)
        return Timeline(times_of(reader) if reader.GetHasTemporalData() else ())

    def stored_time(self, path: Path) -> float | None:
        import h5py  # it is slow to import

        hdf5.check_size(path)
        with suppress(OSError, ValueError), h5py.File(path, locking=False) as file:
            for name in ("Steps/Values", *(f"FieldData/{name}" for name in xml_times.NAMES)):
                if (values := file.get(f"VTKHDF/{name}")) is not None and values.size == 1:
                    return float(str(values[...].ravel()[0]))
        return None

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        reader = self._reader(data_file.path)
        select(fields, reader.GetCellDataArraySelection(), reader.GetPointDataArraySelection())
        return run(reader, data_file)

    def _reader(self, path: Path) -> Vtk:
        reader = new("IOHDF", "vtkHDFReader")
        reader.SetFileName(str(path))
        reader.UpdateInformation()
        return reader
