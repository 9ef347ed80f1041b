"""EnSight Gold, as text or binary."""

from pathlib import Path

from vizdask.cases.vtk.formats.ensight_case import read_case
from vizdask.cases.vtk.source import (
    Blocks,
    Fields,
    Format,
    Source,
    Timeline,
    Vtk,
    mapped,
    new,
    run,
    select,
    times_of,
)


class EnSight(Format):
    name, title, pattern = "ensight", "EnSight Gold", "case|encas"
    has_times = True

    def files(self, source: Source, fields: Fields) -> list[Path]:
        case = read_case(source.path)
        entries = [e for name, (e, _) in case.variables.items() if fields is None or name in fields]
        return [case.file(entry, source.step) or source.path for entry in (case.model, *entries)]

    def timeline(self, path: Path) -> Timeline:
        is_static = read_case(path).model.is_constant
        return Timeline(times_of(_reader(path)), is_static)

    def read(self, source: Source, fields: Fields) -> Blocks:
        for path in self.files(source, fields):
            with mapped(path):
                pass
        reader = _reader(source.path)
        select(fields, reader.GetCellArraySelection(), reader.GetPointArraySelection())
        return run(reader, source)


def _reader(path: Path) -> Vtk:
    reader = new("IOEnSight", "vtkEnSightGoldCombinedReader")
    reader.SetCaseFileName(str(path.absolute()))
    reader.UpdateInformation()
    return reader
