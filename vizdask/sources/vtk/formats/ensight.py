"""EnSight Gold, as text or binary."""

from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.vtk.file_format import (
    MOST_BYTES_CHECKED,
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    new,
    run,
    select,
    times_of,
)
from vizdask.sources.vtk.formats.ensight_case import read_case
from vizdask.sources.vtk.formats.ensight_walk import walk_geometry, walk_variable


class EnSight(Format):
    name, title, pattern = "ensight", "EnSight Gold", "case|encas"
    has_times = has_files_per_step = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        case = read_case(data_file.path)
        entries = [e for name, (e, _) in case.variables.items() if fields is None or name in fields]
        return [
            case.file(entry, data_file.step) or data_file.path for entry in (case.model, *entries)
        ]

    def check(self, data_file: DataFile, field: str) -> None:
        super().check(data_file, field)
        model = stamp(self.files(data_file, ())[0])
        if model and model[0] <= MOST_BYTES_CHECKED:
            _walk(data_file, (field,))

    def timeline(self, path: Path) -> Timeline:
        case = read_case(path)
        return Timeline(tuple(case.times), case.model.is_constant)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        case, is_text = read_case(data_file.path), _walk(data_file, fields)
        # The newer reader loses its place in a text file that has an empty description.
        kind = "vtkGenericEnSightReader" if is_text else "vtkEnSightGoldCombinedReader"
        reader = new("IOEnSight", kind)
        reader.SetCaseFileName(str(data_file.path.absolute()))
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
            raise Place(data_file.path).error(
                f"VTK finds {len(times)} of its {len(case.times)} times. Export it as binary."
            )
        return run(reader, data_file)


def _walk(data_file: DataFile, fields: Fields) -> bool:
    """Raises if a file is cut short, and tells whether they are known to be text."""
    case = read_case(data_file.path)
    if not (model := case.file(case.model, data_file.step)):
        return False
    geometry = walk_geometry(model, stamp(model))
    for name, (entry, info) in case.variables.items():
        if (fields is None or name in fields) and (file := case.file(entry, data_file.step)):
            walk_variable(file, geometry, info.components, info.association)
    return geometry.is_text
