"""Tecplot's text form. Its zones are found once, and their numbers are parsed when needed."""

import mmap
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.sources.vtk.file_format import mapped
from vizdask.sources.vtk.formats.solver_text import damaged_at, read_numbers
from vizdask.sources.vtk.formats.tecplot.parameters import KNOWN, describe, time_of
from vizdask.sources.vtk.formats.tecplot.records import Record, records_of
from vizdask.sources.vtk.formats.tecplot.zones import (
    FILE_TYPES,
    TecplotFile,
    Zone,
    ZoneData,
)

_START = re.compile(rb"(?i)zone|variables|title")
# Repeats let a few bytes stand for any number of values.
_MOST_VALUES, _MOST_VALUES_PER_BYTE = 1 << 24, 16


def kind_of_text(path: Path, content: mmap.mmap) -> str:
    for record in records_of(path, content):
        if record.name in ("filetype", "zone", ""):
            return "".join(record.words[:1]).lower() if record.name == "filetype" else "full"
    return "full"


def first_time(path: Path) -> float | None:
    """Of the first zone, unless that may be static. Its numbers are not gone through."""
    with mapped(path) as content, suppress(ValueError):
        if _START.search(content[: 1 << 16]):
            zones = (record for record in records_of(path, content) if record.name == "zone")
            given = next(zones, Record("", 0)).parameters
            return None if given.get("strandid") == "0" else time_of(given)
    return None


class TextFile(TecplotFile):
    def __init__(self, path: Path, content: mmap.mmap) -> None:
        super().__init__(path)
        self._records: list[Record] = []
        variables: tuple[str, ...] = ()
        names = []
        is_tecplot = _START.search(content[: 1 << 16])
        for record in records_of(path, content) if is_tecplot else ():
            if record.name == "variables":
                variables = tuple(record.words)
            elif record.name == "filetype":
                self.kind = "".join(record.words[:1]).lower()
                if self.kind not in FILE_TYPES:
                    cause = "FILETYPE is not FULL, GRID or SOLUTION"
                    raise damaged_at(path, content, record.offset, cause)
            elif record.name == "zone":
                self._records.append(record)
                names.append(variables)
        if not self._records:
            raise Place(path).error("it has no ZONE, so it is not Tecplot. Name a result file.")
        for record, variables in zip(self._records, names, strict=True):
            if not variables:
                count = len(self.zones[0].variables) if self.zones else 0
                count = count or sum(self._line_lengths(content, record)[:1])
                variables = tuple(f"V{number + 1}" for number in range(count))
            zone = Zone(len(self.zones), variables)
            try:
                describe(zone, record.parameters)
            except ValueError as error:
                raise damaged_at(path, content, record.offset, f"in this ZONE, {error}") from None
            self.trace_sharing(zone)
            if zone.kind == "ordered" and not zone.points:
                self.notes.add("zones that give no I, J or K are lines, and are left out")
            else:
                self._find_packing(content, zone, record)
            self.zones.append(zone)
            for key in record.parameters.keys() - KNOWN:
                if not key.startswith("auxdata"):
                    self.notes.add(f"the unknown parameter {key.upper()} is ignored")
        if not content[-1:].isspace():
            self.notes.add("its last line has no end, so its last value may be cut")

    def load(self, zone: Zone, variables: Collection[int], with_lists: bool) -> ZoneData:
        counts = [zone.count(variable) for variable in zone.stored]
        lengths = zone.list_lengths() if self.stores_cells(zone) else []
        numbers = self._numbers(zone, sum(counts) + sum(lengths))
        values, rest = np.split(numbers, [sum(counts)])
        columns = (
            list(values.reshape(zone.points, len(counts)).T)
            if zone.is_by_point
            else np.split(values, np.cumsum(counts)[:-1])
        )
        stored = dict(zip(zone.stored, columns, strict=False))
        lists = np.split(rest, np.cumsum(lengths))[: len(lengths)] if with_lists else []
        if not all(((part == part.round()) & (abs(part) < 2**31)).all() for part in lists):
            raise self.fault(zone, "the cells are not given by whole numbers")
        if lists and zone.numbering in stored:
            lists[0] = _places(stored[zone.numbering], lists[0]) + 1
        # All but the faces' sizes are counted from 1.
        labels = [p.astype(np.int64) - (len(lists) == 1 or n > 0) for n, p in enumerate(lists)]
        return ZoneData({variable: stored[variable].copy() for variable in variables}, labels)

    def _numbers(self, zone: Zone, needed: int) -> Array:
        record = self._records[zone.number]
        start, end = record.numbers
        given = record.parameters
        has_neighbours = any(
            given.get(key, "0").strip("0")
            for key in ("faceneighborconnections", "numconnectedboundaryfaces")
        )
        with mapped(self.path) as content:
            most = _MOST_VALUES + _MOST_VALUES_PER_BYTE * len(content)
            repeats = min(needed * (1 + has_neighbours), most)
            numbers = read_numbers(self.path, content, start, min(end, len(content)), repeats)
            if len(numbers) < needed or (len(numbers) > needed and not has_neighbours):
                cause = f"zone {zone.number + 1} has {len(numbers)} numbers and needs {needed}"
                if len(numbers) < needed and end >= len(content):
                    cause = f"it is cut short: {cause}"
                raise damaged_at(self.path, content, record.offset, cause)
        return numbers

    def _find_packing(self, content: mmap.mmap, zone: Zone, record: Record) -> None:
        packing = record.parameters.get("datapacking") or record.parameters.get("f")
        is_mixed = not zone.on_cells.isdisjoint(zone.stored)
        if packing:
            zone.is_by_point = packing.lower().endswith("point")
            if not re.fullmatch(r"(?i)(fe)?(point|block)", packing):
                raise self.fault(zone, f"the packing {packing!r} is neither POINT nor BLOCK")
            if zone.is_by_point and is_mixed:
                raise self.fault(zone, "cell-centred variables need DATAPACKING=BLOCK")
        elif not is_mixed and not zone.faces and (width := len(zone.stored)) > 1:
            # Writers rely on either default, so the lines must tell.
            lengths = self._line_lengths(content, record)[: zone.points]
            ends = set(np.cumsum(lengths).tolist())
            last = min(max(ends, default=0), width * zone.points)
            is_aligned = all(end in ends for end in range(width, last + 1, width))
            zone.is_by_point = is_aligned and max(lengths, default=0) > 1
            if not zone.is_by_point:
                self.notes.add("zones that name no DATAPACKING are taken as BLOCK")

    def _line_lengths(self, content: mmap.mmap, record: Record) -> list[int]:
        start, end = record.numbers
        lines = content[start : min(end, start + 8192)].replace(b",", b" ").splitlines()
        lengths = [len(line.split()) for line in lines[:20] if not line.lstrip().startswith(b"#")]
        return [length for length in lengths[: -1 if end > start + 8192 else None] if length]


def _places(numbers: Array, wanted: Array) -> Array:
    """Where each stands among the numbers, or -1."""
    order = np.append(np.argsort(numbers), -1)
    places = order[np.searchsorted(numbers[order[:-1]], wanted)]
    return np.where(np.append(numbers, np.nan)[places] == wanted, places, -1)
