"""Fluent: a case file for the mesh, and beside it a data file of the same name."""

import re
from pathlib import Path

from vizdask.sources.remarks import remark
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    damaged,
    mapped,
    new,
    run,
)
from vizdask.sources.vtk.formats import hdf5

_CELL_ZONE = re.compile(r"(.*):(fluid|solid)")


class Fluent(Format):
    name, title, pattern = "fluent", "Fluent", "cas"
    advice = "If the files are sound, export them from Fluent as EnSight Gold or CGNS."
    tensor_order = "xx xy xz yy yz zz"  # left alone: six components are six species, say
    reader = "IOGeometry", "vtkFLUENTReader"

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        data = re.sub(r"(?i)\.cas(\.h5)?$", r".dat\1", data_file.path.name)
        return [data_file.path, data_file.path.with_name(data)]

    def check(self, data_file: DataFile, field: str) -> None:
        for path in self.files(data_file, (field,)):
            self.check_file(path)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        case, data = self.files(data_file, fields)
        if not data.exists():
            remark(f"{case}: there is no {data.name} beside it, so it has no fields.")
        for path in (case, data) if data.exists() else (case,):
            self.check_file(path)
        reader = new(*self.reader)
        reader.SetFileName(str(case))
        reader.UpdateInformation()
        for name in [*map(reader.GetCellArrayName, range(reader.GetNumberOfCellArrays()))]:
            reader.SetCellArrayStatus(name, fields is None or name in fields)
        blocks = run(reader, data_file)
        # For a zone of faces VTK gives copies of the cells beside it, without values.
        zones = [(zone[1], data) for name, data in blocks if (zone := _CELL_ZONE.fullmatch(name))]
        return zones or blocks

    def check_file(self, path: Path) -> None:
        with mapped(path) as content:
            if not content[-200:].rstrip().endswith(b")"):
                raise damaged(path, "it is cut short: its last section is not closed")


class FluentHdf(Fluent):
    name, title, pattern = "fluent-cff", "Fluent", r"cas\.h5"
    reader = "IOFLUENTCFF", "vtkFLUENTCFFReader"

    def check_file(self, path: Path) -> None:
        """The reader goes on without a data file that it cannot open."""
        hdf5.check_size(path)
        with mapped(path) as content:
            if content[:4] != hdf5.SIGNATURE:
                raise damaged(path, "it is not an HDF5 file")
