"""VTK's legacy format, as text or binary."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from vizdask.sources.remarks import remark
from vizdask.sources.vtk.file_format import (
    MOST_BYTES_CHECKED,
    Blocks,
    DataFile,
    Fields,
    Format,
    blocks_of,
    damaged,
    mapped,
    new,
)
from vizdask.sources.vtk.formats import text_points

_VALUES = re.compile(rb"\s*([-+.\d]|nan\b|inf\b|$)", re.I)
_END_BYTES = 1 << 16
_TIME = re.compile(rb"(?i)\n[ \t]*(?:TimeValue|Time) +1 +1 +(double|float|int)[ \r]*\n")
_TIME_TYPES = {b"double": ">f8", b"float": ">f4", b"int": ">i4"}
_FIRST_DATA = re.compile(rb"(?i)\n\s*(?:POINT|CELL)_DATA")
_MESH = re.compile(rb"(?im)^\s*(?:POINTS|DIMENSIONS|CHILDREN)")
_COMPONENTS = {b"VECTORS": 3, b"NORMALS": 3, b"TENSORS": 9, b"TENSORS6": 6, b"GLOBAL_IDS": 1}


class Legacy(Format):
    name, title, pattern = "vtk-legacy", "VTK legacy", "vtk"
    is_threadsafe = True

    def check(self, data_file: DataFile, field: str) -> None:
        with mapped(data_file.path) as content:
            if _is_text(content) and len(content) <= MOST_BYTES_CHECKED:
                _check_end(data_file.path, content)

    def stored_time(self, path: Path) -> float | None:
        """Only from the data set's own FIELD, which stands before the mesh or at the very end."""
        with mapped(path) as content:
            is_text, head, tail = _is_text(content), content[:_END_BYTES], content[-_END_BYTES:]
        ends = (_FIRST_DATA.split(head, maxsplit=1)[0], tail)
        if not (found := next(filter(None, map(_TIME.search, ends)), None)):
            if not _MESH.search(head) and len(head) < _END_BYTES:
                raise damaged(path, "it is cut short")
            return None
        rest = found.string[found.end() :]
        try:
            if is_text:
                return float(rest.split(maxsplit=1)[0])
            return float(str(np.frombuffer(rest, _TIME_TYPES[found[1].lower()], 1)[0]))
        except (ValueError, IndexError):
            raise damaged(path, "its time is not a number") from None

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        with mapped(path := data_file.path) as content:
            if is_text := _is_text(content):
                _check_end(path, content)
        blocks = _read(path, fields, None)
        if is_text and text_points.are_rounded(blocks) and (text := text_points.in_double(path)):
            return _read(path, fields, text)
        return blocks


def _read(path: Path, fields: Fields, content: bytes | None) -> Blocks:
    reader = new("IOLegacy", "vtkGenericDataObjectReader")
    if content:
        text_points.feed(reader, content)
    else:
        reader.SetFileName(str(path))
    # Unless told otherwise it keeps only the first array of each kind.
    for kind in ("Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords"):
        getattr(reader, f"SetReadAll{kind}")(fields is None or len(fields) > 0)
    reader.ReadAllFieldsOn()
    reader.Update()
    return blocks_of(reader.GetOutputDataObject(0))


def _is_text(content: mmap.mmap) -> bool:
    return re.search(rb"(?im)^ascii", content[:600]) is not None


def _check_end(path: Path, content: mmap.mmap) -> None:
    """VTK fills an array that the file ends in with whatever was in memory."""
    end, found = len(content), 0
    heading: list[bytes] = []
    while end > 0 and (not heading or heading[0].upper() == b"LOOKUP_TABLE"):
        start = content.rfind(b"\n", 0, end) + 1
        line, end = content[start:end], start - 1
        if not _VALUES.match(line):
            heading = line.split()
            if heading[0].upper() == b"LOOKUP_TABLE" and len(heading) == 3:
                return  # a table of colours
        elif not heading:
            found += len(line.split())
    with suppress(ValueError, LookupError):  # VTK judges a heading that is not understood here
        if found < (needed := _values_under(heading, content, end)):
            raise damaged(path, f"it is cut short: its last array has {found} of {needed} values")
    if not content[-1:].isspace():
        remark(f"{path}: its last line has no end, so its last value may be cut.")


def _values_under(heading: list[bytes], content: mmap.mmap, end: int) -> int:
    def after(*keys: bytes) -> list[bytes]:
        start = max(content.rfind(key, 0, end) for key in (*keys, *map(bytes.lower, keys)))
        return content[start : start + 100].split()[1:]

    key = heading[0].upper()
    if key == b"SCALARS" or key in _COMPONENTS:
        components = _COMPONENTS.get(key) or int([*heading, b"1"][3])
        return components * int(after(b"POINT_DATA", b"CELL_DATA")[0])
    if key == b"CONNECTIVITY":
        return int(after(b"CELLS", b"POLYGONS", b"TRIANGLE_STRIPS", b"LINES", b"VERTICES")[1])
    if key in (b"CELLS", b"POLYGONS", b"TRIANGLE_STRIPS"):
        return int(heading[2])
    if key in (b"POINTS", b"CELL_TYPES", b"Z_COORDINATES"):
        return int(heading[1]) * (3 if key == b"POINTS" else 1)
    _, components_text, tuples, kind = heading  # an array of a FIELD
    return 0 if b"string" in kind else int(components_text) * int(tuples)
