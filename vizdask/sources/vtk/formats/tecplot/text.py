"""Tecplot's text form. Its zones are found once, and their numbers are parsed when needed."""

import mmap
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.sources.vtk.file_format import mapped
from vizdask.sources.vtk.formats.solver_text import damaged_at, read_numbers
from vizdask.sources.vtk.formats.tecplot.records import Record, records_of
from vizdask.sources.vtk.formats.tecplot.zones import (
    FILE_TYPES,
    ZONE_TYPES,
    TecplotFile,
    Zone,
    ZoneData,
)

_SET = re.compile(r"\[([^\[\]]*)\]\s*(?:=\s*(\w+))?")
_KNOWN = {
    *("t", "c", "dt", "i", "j", "k", "n", "e", "nodes", "elements", "faces", "f", "et", "d", "nv"),
    *("zonetype", "datapacking", "varlocation", "varsharelist", "passivevarlist", "parentzone"),
    *("connectivitysharezone", "strandid", "solutiontime", "totalnumfacenodes"),
    *("faceneighbormode", "faceneighborconnections", "fefaceneighborscomplete"),
    *("numconnectedboundaryfaces", "totalnumboundaryconnections"),
}
# Repeats let a few bytes stand for any number of values.
_MOST_VALUES, _MOST_VALUES_PER_BYTE = 1 << 24, 16


def kind_of_text(path: Path, content: mmap.mmap) -> str:
    for record in records_of(path, content):
        if record.name in ("filetype", "zone", ""):
            return "".join(record.words[:1]).lower() if record.name == "filetype" else "full"
    return "full"


class TextFile(TecplotFile):
    def __init__(self, path: Path, content: mmap.mmap) -> None:
        super().__init__(path)
        self._records: list[Record] = []
        variables: tuple[str, ...] = ()
        names = []
        is_tecplot = re.search(rb"(?i)zone|variables|title", content[: 1 << 16])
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
                _describe(zone, record.parameters)
            except ValueError as error:
                raise damaged_at(path, content, record.offset, f"in this ZONE, {error}") from None
            self.trace_sharing(zone)
            self._find_packing(content, zone, record)
            self.zones.append(zone)
            for key in record.parameters.keys() - _KNOWN:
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


def _describe(zone: Zone, given: dict[str, str]) -> None:
    def number(*keys: str, default: int | None = None) -> int:
        key = next((key for key in keys if key in given), keys[0])
        if key not in given and default is not None:
            return default
        if not re.fullmatch(r"\+?\d{1,10}(\.0*)?", given.get(key, "")):
            raise ValueError(f"{key.upper()} needs a whole number")
        return int(float(given[key]))

    is_unstructured = given.get("f", "").lower().startswith("fe") or "e" in given
    kind = given.get("zonetype") or given.get("et") or ("quad" if is_unstructured else "ordered")
    kind = kind.lower().removeprefix("fe")
    kinds = [known for known in ZONE_TYPES if known.startswith(kind)]
    if len(kinds) != 1:
        raise ValueError(f"the type {kind.upper()!r} is not one that can be read")
    zone.kind, zone.title = kinds[0], given.get("t", "")
    if zone.kind != "ordered":
        zone.points, zone.cells = number("nodes", "n", "i"), number("elements", "e", "j")
    elif given.keys() & set("ijk"):
        zone.order(tuple(number(key, default=1) for key in "ijk"))
    if zone.kind.startswith("poly"):
        zone.faces = number("faces", default=0)
        zone.face_points = 2 * zone.faces
        if zone.kind == "polyhedron":
            zone.face_points = number("totalnumfacenodes", default=0)
    if "solutiontime" in given:
        time = re.sub(r"[dD]|(?<=[\d.])(?=[-+])", "e", given["solutiontime"])
        if not re.fullmatch(r"(?i)[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", time):
            raise ValueError("SOLUTIONTIME needs a number")
        zone.time = float(time)
    if not given.get("strandid", "-").startswith("-"):
        zone.strand = number("strandid")
    if number("nv", default=0):
        zone.numbering = number("nv") - 1
    if source := number("connectivitysharezone", default=0):
        zone.cells_from = source - 1
    _describe_variables(zone, given)


def _describe_variables(zone: Zone, given: dict[str, str]) -> None:
    count, locations = len(zone.variables), given.get("varlocation", "").lower()
    if "[" not in locations:  # one word for each variable, or for one that has its number
        words = enumerate(re.findall(r"(?:(\d+)\s*=\s*)?([a-z]+)", locations), 1)
        locations = "".join(f"[{number or place}]={word} " for place, (number, word) in words)
    for listed, location in _SET.findall(locations):
        if not location.startswith(("cell", "nod")):
            raise ValueError("VARLOCATION needs NODAL or CELLCENTERED")
        if location.startswith("cell"):
            zone.on_cells |= _variables(listed, count)
    zone.passive = _variables(given.get("passivevarlist", "").strip("()[]"), count)
    for listed, source in _SET.findall(given.get("varsharelist", "")):
        if source and not source.isdecimal():
            raise ValueError("VARSHARELIST needs the number of a zone")
        zone.shared |= dict.fromkeys(_variables(listed, count), int(source or zone.number) - 1)
    duplicated, is_connected = re.subn("(?i)feconnect", "", given.get("d", "").strip("()"))
    zone.shared |= dict.fromkeys(_variables(duplicated, count, zone.variables), zone.number - 1)
    if is_connected:
        zone.cells_from = zone.number - 1


def _variables(listed: str, count: int, names: tuple[str, ...] = ()) -> set[int]:
    found: set[int] = set()
    for item in re.sub(r"\s*-\s*", "-", listed).replace(",", " ").split():
        if item in names:
            found.add(names.index(item))
            continue
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        if not span or not 1 <= int(span[1]) <= count:
            raise ValueError(f"{item[:20]!r} is not among its {count} variables")
        found.update(range(int(span[1]) - 1, min(int(span[2] or span[1]), count)))
    return found


def _places(numbers: Array, wanted: Array) -> Array:
    """Where each stands among the numbers, or -1."""
    order = np.append(np.argsort(numbers), -1)
    places = order[np.searchsorted(numbers[order[:-1]], wanted)]
    return np.where(np.append(numbers, np.nan)[places] == wanted, places, -1)
