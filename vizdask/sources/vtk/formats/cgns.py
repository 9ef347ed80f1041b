"""CGNS, in HDF5 or ADF."""

import re
from pathlib import Path

from vizdask.sources.remarks import remark
from vizdask.sources.vtk.file_format import (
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
    times_of,
)
from vizdask.sources.vtk.formats import hdf5

_ADF_BLOCK_BYTES = 4096
# The header's second pointer is to the last byte: a block, and a place in it.
_ADF_END = re.compile(rb"AdF4[\dA-F]{12}([\dA-F]{8})([\dA-F]{4})")


class Cgns(Format):
    name, title, pattern = "cgns", "CGNS", "cgns"
    has_times = True

    def check(self, data_file: DataFile, field: str) -> None:
        _check_adf_size(data_file.path)
        hdf5.check_size(data_file.path)

    def timeline(self, path: Path) -> Timeline:
        return Timeline(times_of(_reader(path)))

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        reader = _reader(data_file.path)
        reader.EnableAllBases()
        reader.SetLoadBndPatch(True)
        listed = set()
        for selection in (reader.GetCellDataArraySelection(), reader.GetPointDataArraySelection()):
            for name in map(selection.GetArrayName, range(selection.GetNumberOfArrays())):
                # A vector is listed either by its name or by its components'.
                wanted = fields is None or name in fields or name[:-1] in fields
                selection.SetArraySetting(name, wanted)
                listed.add(name)
        blocks = [(_name(name), data) for name, data in run(reader, data_file)]
        if fields is None:
            tables = [t for _, d in blocks if d for t in (d.GetCellData(), d.GetPointData())]
            given = {t.GetArrayName(i) for t in tables for i in range(t.GetNumberOfArrays())}
            for name in sorted(n for n in listed if n not in given and n[:-1] not in given):
                remark(
                    f"{data_file.path}: it lists the field '{name}', but VTK does not return it."
                )
        return blocks


def _name(name: str) -> str:
    """A boundary condition has one name in all zones."""
    _, is_patch, patch = name.rpartition("/Patches/")
    return f"patches/{patch}" if is_patch else name.removesuffix("/Internal")


def _check_adf_size(path: Path) -> None:
    with mapped(path) as content:
        end = content[4:7] == b"ADF" and _ADF_END.search(content[:200])
        if end and len(content) <= int(end[1], 16) * _ADF_BLOCK_BYTES + int(end[2], 16):
            raise damaged(path, "it is cut short")


def _reader(path: Path) -> Vtk:
    _check_adf_size(path)
    reader = new("IOCGNSReader", "vtkCGNSReader")
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    return reader
