"""Where an EnSight case keeps the geometry and each variable of each step."""

import glob
import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.ensight.rigid_bodies import read_bodies, read_table

Lines = list[tuple[str, list[str]]]  # keys and their words

_VARIABLE = re.compile(r"(complex )?(scalar|vector|tensor(?: symm| asym)?) per (node|element)")
_COMPONENTS = {"scalar": 1, "vector": 3, "tensor": 6, "tensor symm": 6, "tensor asym": 9}
_SECTIONS = re.compile(r"[A-Z_]+")
_MOST_BYTES = 16 << 20


@dataclass(frozen=True)
class TimeSet:
    times: list[float]
    numbers: list[int]  # of their files

    @cached_property
    def _places(self) -> list[tuple[float, int]]:
        return sorted({time: place for place, time in enumerate(self.times)}.items())

    def place(self, time: float) -> int | None:
        """Of the latest time up to this one."""
        after = bisect_right(self._places, (time, math.inf))
        return self._places[after - 1][1] if after else None


@dataclass(frozen=True)
class Entry:
    file: str
    time_set: TimeSet | None
    file_set: list[tuple[int, int]] | None  # each file's number, and how many steps it holds

    def locate(self, place: int) -> tuple[str, int | None]:
        """A file, and the step in it if the case says that it holds several."""
        number = self.time_set.numbers[place] if self.time_set and self.time_set.numbers else place
        for index, steps in self.file_set or []:
            if place < steps:
                return numbered(self.file, index), place
            place -= steps
        return numbered(self.file, number), 0 if "*" in self.file else None


@dataclass(frozen=True)
class Variable:
    name: str
    info: FieldInfo
    entries: list[Entry]  # two for the real and imaginary part of a complex scalar


@dataclass(frozen=True)
class CaseFile:
    path: Path
    model: Entry
    connectivity_place: int | None  # in the model's time set, if other steps have only points
    variables: list[Variable]
    times: list[float]
    bodies: Path | None  # the file that moves its parts

    def place(self, entry: Entry, step: int) -> int | None:
        """In its time set. None if it is a variable that starts later."""
        if step >= max(len(self.times), 1):
            raise damaged(self.path, f"it has only {len(self.times)} steps now")
        if not entry.time_set or not self.times:
            return 0
        place = entry.time_set.place(self.times[step])
        is_always = entry is self.model or len(entry.time_set.times) == 1
        return 0 if place is None and is_always else place


def read_case(path: Path) -> CaseFile:
    return _read_case(path, stamp(path))


def numbered(pattern: str, number: int) -> str:
    return re.sub(r"\*+", lambda stars: f"{number:0{len(stars[0])}}", pattern)


def lines_of(path: Path) -> Lines:
    with mapped(path) as content:
        text = content[:_MOST_BYTES].decode("utf-8-sig", "replace").replace("\0", "?")
    lines: Lines = []
    for line in text.splitlines():
        key, colon, rest = re.sub(r'("[^"]*")|(?<!\S)#.*', r"\1", line).partition(":")
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', rest if colon else key)]
        if colon:
            lines.append((" ".join(key.lower().split()), words))
        elif lines and words and not _SECTIONS.fullmatch(words[0]) and not words[0].isalpha():
            lines[-1][1].extend(words)
    return lines


@lru_cache(maxsize=64)
def _read_case(path: Path, version: object) -> CaseFile:
    lines = lines_of(path)
    given = dict(lines)
    kind = " ".join(given.get("type", [])).lower()
    if "master_server" in kind:
        raise Place(path).error("it lists other cases. End its name with .sos.")
    if not given.get("model"):
        raise damaged(path, "it has no 'model:' line, so it is not a whole EnSight case")
    if "gold" not in kind:
        raise Place(path).error("only EnSight Gold can be read. Export it as EnSight Gold.")
    if "total number of cfiles" in given:
        raise Place(path).error("it appends other cases. Name one of them, or export a single one.")
    try:
        sets = _Sets(path, lines)
        model, connectivity = _model(sets, given["model"])
        variables = [v for key, words in lines for v in _variables(sets, key, words)]
        bodies = path.parent / _file_name(given["rigid_body"]) if "rigid_body" in given else None
    except (ValueError, LookupError):
        raise damaged(path, "a line on its geometry, variables or times is incomplete") from None
    entries = [model, *(entry for variable in variables for entry in variable.entries)]
    used = [e.time_set for e in entries if e.time_set] or list(sets.times.values())
    times = sorted({time for time_set in used for time in time_set.times})
    if bodies and not times:
        times = sorted({t for file in read_bodies(bodies).tables for t in read_table(file).times})
    return CaseFile(path, model, connectivity, variables, times, bodies)


class _Sets:
    def __init__(self, path: Path, lines: Lines) -> None:
        self.path = path
        self.files: dict[int, list[tuple[int, int]]] = {}
        given: dict[int, dict[str, list[str]]] = {}
        current: dict[str, list[str]] = {}
        files, index = None, 0
        for key, words in lines:
            if key == "file set":
                files = self.files[int(words[0])] = []
            elif key == "time set" or (key == "number of steps" and not given and files is None):
                current = given[int(words[0]) if key == "time set" else 1] = {key: words}
                files = None
            elif files is not None and key == "filename index":
                index = int(words[0])
            elif files is not None and key == "number of steps":
                files.append((index, int(words[0])))
            elif key in ("filename numbers file", "time values file"):
                with mapped(path.parent / _file_name(words)) as content:
                    listed = content[:_MOST_BYTES].decode(errors="replace")
                current[key.removesuffix(" file")] = listed.split()
            else:
                current[key] = words
        self.times = {number: self._time_set(number, keys) for number, keys in given.items()}

    def _time_set(self, number: int, given: dict[str, list[str]]) -> TimeSet:
        def listed(key: str) -> list[str]:
            return " ".join(given.get(key, [])).replace(",", " ").split()

        count = int(given["number of steps"][0])
        times = [float(word.lower().replace("d", "e")) for word in listed("time values")[:count]]
        numbers = [int(word) for word in listed("filename numbers")]
        if not 0 < count <= len(times) or 0 < len(numbers) < count:
            raise damaged(self.path, f"time set {number} has fewer times or files than steps")
        if not all(map(math.isfinite, times)):
            raise damaged(self.path, "some of its times are not numbers")
        if "filename start number" in given:
            start = int(given["filename start number"][0])
            increment = int(given.get("filename increment", ["1"])[0])
            numbers = [start + place * increment for place in range(count)]
        return TimeSet(times, numbers)

    def entry(self, sets: list[str], words: list[str]) -> Entry:
        file, numbers = _file_name(words), [int(word) for word in sets]
        if not numbers and "*" in file:
            numbers = [*self.times][:1] or [1]
        # Steady results often name a time set that they do not have.
        has_times = numbers and (self.times or "*" in file)
        time_set = self.times[numbers[0]] if has_times else None
        file_set = self.files[numbers[1]] if len(numbers) > 1 and self.files else None
        if time_set and file_set and sum(steps for _, steps in file_set) < len(time_set.times):
            raise damaged(self.path, f"file set {numbers[1]} has fewer steps than its time set")
        return Entry(file, time_set, file_set)


def _file_name(words: list[str]) -> str:
    if not 0 < len(name := " ".join(words).replace("\\", "/")) < 1000:
        raise ValueError(name)
    return name


def _split_sets(words: list[str], least: int) -> tuple[list[str], list[str]]:
    """The numbers of a time set and a file set, and the other words."""
    count = 0
    while count < min(2, len(words) - least) and words[count].isdecimal():
        count += 1
    return words[:count], words[count:]


def _model(sets: _Sets, words: list[str]) -> tuple[Entry, int | None]:
    numbers, rest = _split_sets(words, 1)
    rest = [word for word in rest if word.lower() != "changing_geometry_per_part"]
    if "change_coords_only" not in (lower := [word.lower() for word in rest]):
        return sets.entry(numbers, rest), None
    end = lower.index("change_coords_only")
    entry, place = sets.entry(numbers, rest[:end]), int([*rest, "0"][end + 1])
    if place not in range(len(entry.time_set.times) if entry.time_set else 1):
        raise damaged(sets.path, f"it has no step {place} to take the elements from")
    return entry, place


def _variables(sets: _Sets, key: str, words: list[str]) -> list[Variable]:
    if not (kind := _VARIABLE.fullmatch(key)):
        return []
    info = FieldInfo(_COMPONENTS[kind[2]], "", "point" if kind[3] == "node" else "cell")
    numbers, rest = _split_sets(words, 4 if kind[1] else 2)
    if kind[1]:
        name, parts = rest[0], [sets.entry(numbers, [rest[place]]) for place in (1, 2)]
        if info.components == 1:
            return [Variable(name, info, parts)]
        return [Variable(f"{name}_{p}", info, [e]) for p, e in zip("ri", parts, strict=True)]
    # Without quotes, only the files show whether a space lies in the name or in the file's name.
    ends = range(1, min(len(rest), 12) - 1)
    end = next((end for end in ends if _exists(sets.path.parent, rest[end:])), len(rest) - 1)
    if end < 1:
        raise ValueError(key)
    return [Variable(" ".join(rest[:end]), info, [sets.entry(numbers, rest[end:])])]


def _exists(folder: Path, words: list[str]) -> bool:
    pattern = re.sub(r"(\[\*\])+", "*", glob.escape(_file_name(words)))
    return any(glob.iglob(pattern, root_dir=folder))  # noqa: PTH207 - the name may be absolute
