"""ASCII Tecplot. Zones with different solution times are steps."""

import re
from pathlib import Path

from vizdask.errors import Place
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
)

BINARY_ADVICE = "Write it as ASCII Tecplot (.dat), or export it as CGNS or VTK."

_ZONE = re.compile(rb"\s*zone\b", re.I)
_TIME = re.compile(rb"solutiontime\s*=\s*([-+]?\.?\d[\d.]*(?:e[-+]?\d+)?)", re.I)
_NUMBER = re.compile(rb"\s*([-+.\d]|nan\b|inf\b)", re.I)
_SHARING = re.compile(rb"varsharelist|connectivitysharezone|passivevarlist|\bd\s*=\s*\(", re.I)


class Tecplot(Format):
    name, title, pattern = "tecplot", "ASCII Tecplot", "tec|tp|dat"
    has_times = True
    advice = "If the file is sound, export it as CGNS or VTK."

    def timeline(self, path: Path) -> Timeline:
        return Timeline(tuple(sorted({time for time in _scan(path)[0] if time is not None})))

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        times, numbers = _scan(data_file.path)
        reader = new("IOGeometry", "vtkTecplotReader")
        reader.SetFileName(str(data_file.path))
        # All arrays are read: the text is parsed anyway, and they show whether it was complete.
        for place in range(reader.GetNumberOfDataArrays()):
            reader.SetDataArrayStatus(reader.GetDataArrayName(place), True)
        blocks = [(name, data) for name, data in run(reader, DataFile(data_file.path)) if data]
        if len(blocks) != len(times):
            raise Place(data_file.path).error(
                f"VTK reads {len(blocks)} of its {len(times)} zones. {self.advice}"
            )
        needed = sum(_numbers_in(data, reader.GetNumberOfVariables()) for _, data in blocks)
        if numbers < needed:
            raise damaged(data_file.path, f"it is cut short: it has {numbers} of {needed} numbers")
        steps = sorted({time for time in times if time is not None})
        now = steps[data_file.step : data_file.step + 1]
        zones = [block for block, time in zip(blocks, times, strict=True) if time in (None, *now)]
        if len(steps) > 1:  # their titles often hold the time
            return [(f"zone{place}", data) for place, (_, data) in enumerate(zones)]
        return zones


def _numbers_in(data: Vtk, variables: int) -> int:
    on_cells = data.GetCellData().GetNumberOfArrays()
    count = (variables - on_cells) * data.GetNumberOfPoints() + on_cells * data.GetNumberOfCells()
    if data.IsA("vtkUnstructuredGrid") and data.GetCells():
        count += data.GetCells().GetNumberOfConnectivityIds()
    return int(count)


def _scan(path: Path) -> tuple[list[float | None], int]:
    """Each zone's time, and how many numbers the file has. VTK makes up those that it lacks."""
    times: list[float | None] = []
    numbers = 0
    with mapped(path) as content:
        if content[:5] == b"#!TDV" or content[:7] == b"#!SZPLT":
            raise Place(path).error(
                f"this is binary Tecplot, which vizdask cannot read. {BINARY_ADVICE}"
            )
        if content[:1] == b"(":
            raise Place(path).error("this is Fluent's data. Name the .cas file beside it.")
        for number, line in enumerate(iter(content.readline, b""), 1):
            is_data = _NUMBER.match(line)
            if b"*" in line if is_data else _SHARING.search(line) and line[:1] != b"#":
                raise Place(path, number).error(
                    "VTK misreads Tecplot data that is shared, passive or repeated with '*'. "
                    "Write every value out, or export it as CGNS or VTK."
                )
            if is_data:
                numbers += len(line.replace(b",", b" ").split())
                continue
            if _ZONE.match(line):
                times.append(None)
            if times and (time := _TIME.search(line)):
                times[-1] = float(time[1])
        if times and not content[-1:].isspace():
            remark(f"{path}: its last line has no end, so its last value may be cut.")
    if not times:
        raise Place(path).error("it has no ZONE, so it is not ASCII Tecplot. Name a result file.")
    return times, numbers
