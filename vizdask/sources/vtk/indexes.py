"""Files that only list other files. We read them ourselves, so that pieces can be read singly."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from vizdask.errors import DamagedFileError, Place
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.file_format import DataFile, damaged, mapped

Entries = tuple[tuple[str, str], ...]  # names of blocks, and of files relative to the index
Timetable = list[tuple[float | None, Entries]]

PARTITIONED = (".pvtu", ".pvtp", ".pvts", ".pvtr", ".pvti")
COMPOSITE = (".vtm", ".vtmb", ".vtpd", ".vtpc")

_MOST_BYTES = 256 << 20
_MOST_DEPTH = 16
_MOST_FILES = 1_000_000


@dataclass(frozen=True)
class PvdEntry:
    time: float | None
    name: str
    part: str | None
    file: str


def pvd_entries(path: Path) -> list[PvdEntry]:
    listed = list(_xml(path).iter("DataSet"))
    has_parts = len({entry.get("part", "0") for entry in listed}) > 1
    entries = []
    for number, entry in enumerate(listed, 1):
        text, part = entry.get("timestep"), entry.get("part")
        time = None if text is None else _time(path, number, text)
        name = entry.get("name") or entry.get("group") or (f"part{part or 0}" if has_parts else "")
        entries.append(PvdEntry(time, name, part, _file(path, number, entry.get("file"))))
    return entries


def read_series(path: Path) -> Timetable:
    try:
        listed = json.loads(_content(path))
    except json.JSONDecodeError as error:
        raise _broken(path, error.lineno, error.msg) from None
    except (ValueError, RecursionError):
        raise damaged(path, "it is not JSON") from None
    files = listed.get("files") if isinstance(listed, dict) else None
    if not isinstance(files, list) or not all(isinstance(entry, dict) for entry in files):
        raise damaged(path, 'it has no list of "files", each with a "name" and a "time"')
    steps: dict[float | None, Entries] = {}
    for number, entry in enumerate(files, 1):
        time = _time(path, number, entry.get("time"))
        if time in steps:
            remark(f"{path}: time {time:g} is listed twice, so the later file is used.")
        steps[time] = (("", _file(path, number, entry.get("name"))),)
    return list(steps.items())


def leaves(data_file: DataFile) -> list[DataFile]:
    """The files of data that a partitioned or multi-block file stands for."""
    found: list[DataFile] = []
    pending = [(data_file, 0)]
    while pending:
        data_file, depth = pending.pop()
        path = data_file.path
        if path.suffix.lower() not in PARTITIONED + COMPOSITE:
            found.append(data_file)
            continue
        if depth > _MOST_DEPTH or len(found) + len(pending) > _MOST_FILES:
            raise damaged(path, "it lists itself, or over a million files")
        for name, file in reversed(list(_listed(path, _xml(path), data_file.name, 0))):
            pending.append((replace(data_file, path=path.parent / file, name=name), depth + 1))
    return found


def _listed(
    path: Path, parent: ElementTree.Element, name: str, depth: int
) -> Iterator[tuple[str, str]]:
    if depth > _MOST_DEPTH:
        raise damaged(path, f"its blocks are nested more than {_MOST_DEPTH} deep")
    are_partitions = parent.tag in ("Piece", "Partitions", "vtkPartitionedDataSet")
    are_blocks = parent.tag in ("Block", "vtkMultiBlockDataSet", "vtkPartitionedDataSetCollection")
    for place, child in enumerate(parent):
        label = child.get("name") or f"block{child.get('index', place)}"
        inner = "/".join(filter(None, [name, label])) if are_blocks else name
        if "Source" in child.attrib or (child.tag == "Piece" and not are_blocks):
            yield name, _file(path, place + 1, child.get("Source"))
        elif child.tag == "DataSet" and (are_blocks or are_partitions):
            if child.get("file"):  # an empty block has none
                yield inner, _file(path, place + 1, child.get("file"))
        else:
            yield from _listed(path, child, inner, depth + 1)


def _content(path: Path) -> bytes:
    with mapped(path) as content:
        if len(content) > _MOST_BYTES:
            raise Place(path).error(f"an index may have {_MOST_BYTES >> 20} MB at most. Split it.")
        return content[:]


def _xml(path: Path) -> ElementTree.Element:
    text, appended, _ = _content(path).partition(b"<AppendedData")
    if b"<!ENTITY" in text:
        raise damaged(path, "it declares XML entities, which no index needs")
    try:
        root = ElementTree.fromstring(text.lstrip() + (b"</VTKFile>" if appended else b""))
    except ElementTree.ParseError as error:
        raise _broken(path, error.position[0], str(error).partition(":")[0]) from None
    except (LookupError, ValueError):
        raise damaged(path, "its encoding is unknown") from None
    if root.tag != "VTKFile":
        raise damaged(path, "it is not a VTK file")
    return root


def _broken(path: Path, line: int, cause: str) -> DamagedFileError:
    return DamagedFileError(
        f"{Place(path, line)}: it is cut short or damaged ({cause}). Mend it, or write it again."
    )


def _time(path: Path, number: int, text: object) -> float:
    try:
        if math.isfinite(time := float(str(text).lower().replace("d", "e"))):
            return time + 0.0
    except ValueError:
        pass
    raise damaged(path, f"the time of entry {number} is not a number")


def _file(path: Path, number: int, name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[^\0\ud800-\udfff]{1,1000}", name):
        raise damaged(path, f"entry {number} names no file")
    return name.replace("\\", "/")
