"""Fluent: a case file for the mesh, and beside it a data file of the same name."""

import re
from pathlib import Path

from vizdask.sources.remarks import remark
from vizdask.sources.vtk.source import Blocks, Fields, Format, Source, damaged, mapped, new, run

_CELL_ZONE = re.compile(r"(.*):(fluid|solid)")


class Fluent(Format):
    name, title, pattern = "fluent", "Fluent", "cas"
    advice = "If the files are sound, export them from Fluent as EnSight Gold or CGNS."
    tensor_order = "xx xy xz yy yz zz"  # left alone: six components are six species, say
    reader = "IOGeometry", "vtkFLUENTReader"

    def files(self, source: Source, fields: Fields) -> list[Path]:
        data = re.sub(r"(?i)\.cas(\.h5)?$", r".dat\1", source.path.name)
        return [source.path, source.path.with_name(data)]

    def read(self, source: Source, fields: Fields) -> Blocks:
        case, data = self.files(source, fields)
        if not data.exists():
            remark(f"{case}: there is no {data.name} beside it, so it has no fields.")
        for path in (case, data) if data.exists() else (case,):
            self.check(path)
        reader = new(*self.reader)
        reader.SetFileName(str(case))
        reader.UpdateInformation()
        for name in [*map(reader.GetCellArrayName, range(reader.GetNumberOfCellArrays()))]:
            reader.SetCellArrayStatus(name, fields is None or name in fields)
        blocks = run(reader, source)
        # For a zone of faces VTK gives copies of the cells beside it, without values.
        zones = [(zone[1], data) for name, data in blocks if (zone := _CELL_ZONE.fullmatch(name))]
        return zones or blocks

    def check(self, path: Path) -> None:
        with mapped(path) as content:
            if not content[-200:].rstrip().endswith(b")"):
                raise damaged(path, "it is cut short: its last section is not closed")


class FluentHdf(Fluent):
    name, title, pattern = "fluent-cff", "Fluent", r"cas\.h5"
    reader = "IOFLUENTCFF", "vtkFLUENTCFFReader"

    def check(self, path: Path) -> None:
        """The reader goes on without a data file that it cannot open."""
        with mapped(path) as content:
            head = content[:48].ljust(48, b"\xff")
            start = {0: 40, 2: 28, 3: 28}.get(head[8])  # of the size, by the superblock's version
            if head[:4] != b"\x89HDF":
                raise damaged(path, "it is not an HDF5 file")
            if start and len(content) < int.from_bytes(head[start : start + 8], "little"):
                raise damaged(path, "it is cut short")
