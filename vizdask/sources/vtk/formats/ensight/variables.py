"""One step of an EnSight Gold variable's file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.ensight.geometry import Geometry, Part
from vizdask.sources.vtk.formats.ensight.streams import Deferred, Stream, open_stream


@dataclass
class Run:
    """The values of a part's points, or of one section of its cells."""

    rows: range
    components: list[Deferred]
    undefined: float | None
    defined: Deferred | None  # which of the rows have values, counted from 1


def read_variable(
    path: Path, step: int, geometry: Geometry, info: FieldInfo
) -> dict[int, list[Run]]:
    """By part. Parts and sections may be left out."""
    runs: dict[int, list[Run]] = defaultdict(list)
    sections: dict[str, list[range]] = {}
    number, is_awaited = 0, False
    with mapped(path) as content:
        stream = open_stream(path, content, geometry.encoding, step)
        stream.line()
        while words := stream.keywords():
            if words[0] == "part":
                if (number := stream.part_number()) not in geometry.parts:
                    raise stream.fault(f"it has values for a part {number}, which the mesh lacks")
                sections = _sections(geometry.parts[number], info)
                is_awaited = any(any(rows) for rows in sections.values())
                continue
            if not sections.get(words[0]):
                if number and not geometry.parts[number].cells:
                    continue
                raise stream.fault(f"part {number} of the mesh has no {words[0][:20]!r} for it")
            runs[number].append(_read_run(stream, sections[words[0]].pop(0), words, info))
            is_awaited = False
        if is_awaited and not stream.has_end:
            raise stream.fault("it is cut short")
    return runs


def _sections(part: Part, info: FieldInfo) -> dict[str, list[range]]:
    if info.association == "point":
        return {"block" if part.shape else "coordinates": [range(part.points)]}
    sections, start = defaultdict(list), 0
    for section in part.sections:
        sections[section.kind].append(range(start, start := start + section.count))
    return sections


def _read_run(stream: Stream, rows: range, options: list[str], info: FieldInfo) -> Run:
    undefined = float(stream.array(1, "f4")()[0]) if "undef" in options else None
    count = stream.count() if "partial" in options else len(rows)
    defined = stream.array(count, "i4") if "partial" in options else None
    components = [stream.array(count, "f4") for _ in range(info.components)]
    return Run(rows, components, undefined, defined)


def values_of(path: Path, runs: list[Run], count: int) -> Array:
    """What is undefined is not a number."""
    values = None
    for run in runs:
        stored = np.stack([component() for component in run.components], axis=1)
        if values is None:
            values = np.full((count, stored.shape[1]), np.nan, stored.dtype.newbyteorder("="))
        if run.undefined is not None:
            stored[stored[:, 0] == run.undefined] = np.nan
        target = values[run.rows.start : run.rows.stop]
        if run.defined is None:
            target[:] = stored
            continue
        rows = run.defined().astype(np.int64) - 1
        if len(rows) and (rows.min() < 0 or rows.max() >= len(target)):
            raise damaged(path, "it has values for points or cells that the mesh lacks")
        target[rows] = stored
    assert values is not None
    return values
