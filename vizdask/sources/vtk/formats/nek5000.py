"""Nek5000: a small .nek5000 file that describes a series of field files."""

import math
import re
from pathlib import Path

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

_HEADER_BYTES = 136
_CONVERSION = r"[^%]*%0?\d?d"


class Nek5000(Format):
    name, title, pattern = "nek5000", "Nek5000", "nek5000"
    has_times = has_files_per_step = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        """The first step's file holds the mesh."""
        first, now = (_field_file(data_file.path, step) for step in (0, data_file.step))
        return [first, *([] if fields == () and not _has_mesh(now) else [now])]

    def check(self, data_file: DataFile, field: str) -> None:
        for path in self.files(data_file, (field,)):
            _check(path)

    def timeline(self, path: Path) -> Timeline:
        _check(_field_file(path, 0))
        reader = _reader(path)
        times = times_of(reader)
        later = (_field_file(path, step) for step in range(1, len(times)))
        return Timeline(times, is_static=not any(map(_has_mesh, later)))

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        for path in self.files(data_file, None):
            _check(path)
        reader = _reader(data_file.path)
        for name in [*map(reader.GetPointArrayName, range(reader.GetNumberOfPointArrays()))]:
            # It works a magnitude out from its vector.
            wanted = fields is None or any(field.startswith(name) for field in fields)
            reader.SetPointArrayStatus(name, wanted)
        return run(reader, data_file)


def _reader(path: Path) -> Vtk:
    reader = new("IOParallel", "vtkNek5000Reader")
    reader.SetFileName(str(path.absolute()))
    reader.UpdateInformation()
    return reader


def _field_file(path: Path, step: int) -> Path:
    with mapped(path) as content:
        text = content[:8192].decode(errors="replace")
    template = re.search(rf"(?im)^\s*filetemplate:\s*((?:{_CONVERSION}){{1,2}}[^%\s]*)\s*$", text)
    first = re.search(r"(?i)firsttimestep:\s*(\d{1,9})", text)
    if not template or "\0" in template[1]:
        raise damaged(path, "it needs a line such as 'filetemplate: name%01d.f%05d'")
    number = (int(first[1]) if first else 1) + step
    return path.parent / (template[1] % (0, number)[-template[1].count("%") :])


def _header(path: Path) -> tuple[list[bytes], int]:
    with mapped(path) as content:
        return content[: _HEADER_BYTES - 4].split(), len(content)


def _has_mesh(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and b"X" in b"".join(_header(path)[0][11:12])


def _check(path: Path) -> None:
    """The reader does not notice the end of a file."""
    words, size = _header(path)
    try:
        value_bytes, *shape, elements, in_all = map(int, words[1:7])
        tags = words[11].decode()
    except (ValueError, IndexError):
        raise damaged(path, "it does not start like a Nek5000 field file") from None
    if elements != in_all:
        raise damaged(path, "its step is split over several files, which VTK cannot read")
    scalars = re.search(r"S(\d\d)", tags)
    vectors = sum(tag in tags for tag in "XU") * (3 if shape[2] > 1 else 2)
    values = vectors + sum(tag in tags for tag in "PT") + (int(scalars[1]) if scalars else 0)
    expected = _HEADER_BYTES + elements * (4 + math.prod(shape) * values * value_bytes)
    if size < expected:
        raise damaged(path, f"it is cut short: it has {size} of {expected} bytes")
