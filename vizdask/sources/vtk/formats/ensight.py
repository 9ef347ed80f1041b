"""EnSight Gold, as text or binary."""

from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.vtk.formats.ensight_case import read_case
from vizdask.sources.vtk.formats.ensight_walk import walk_geometry, walk_variable
from vizdask.sources.vtk.source import (
    Blocks,
    Fields,
    Format,
    Source,
    Timeline,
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
        case = read_case(path)
        return Timeline(tuple(case.times), case.model.is_constant)

    def read(self, source: Source, fields: Fields) -> Blocks:
        case, is_text = read_case(source.path), False
        if model := case.file(case.model, source.step):
            geometry = walk_geometry(model, stamp(model))
            is_text = geometry.is_text
            for name, (entry, info) in case.variables.items():
                if (fields is None or name in fields) and (file := case.file(entry, source.step)):
                    walk_variable(file, geometry, info.components, info.association)
        # The newer reader loses its place in a text file that has an empty description.
        kind = "vtkGenericEnSightReader" if is_text else "vtkEnSightGoldCombinedReader"
        reader = new("IOEnSight", kind)
        reader.SetCaseFileName(str(source.path.absolute()))
        if is_text:
            reader.ReadAllVariablesOff()
            for name, (_, info) in case.variables.items():
                table = "Cell" if info.association == "cell" else "Point"
                getattr(reader, f"Set{table}ArrayStatus")(name, fields is None or name in fields)
        else:
            reader.UpdateInformation()
            select(fields, reader.GetCellArraySelection(), reader.GetPointArraySelection())
        times = times_of(reader)
        if len(times) > 1 and len(times) != len(case.times):  # in single precision, some may merge
            raise Place(source.path).error(
                f"VTK finds {len(times)} of its {len(case.times)} times. Export it as binary."
            )
        return run(reader, source)
