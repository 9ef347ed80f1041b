"""Which files an EnSight case names for each step."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.model import FieldInfo
from vizdask.sources.vtk.file_format import damaged, mapped

_VARIABLE = re.compile(r"(scalar|vector|tensor symm|tensor asym) per (node|element)")
_COMPONENTS = {"scalar": 1, "vector": 3, "tensor symm": 6, "tensor asym": 9}
_MOST_BYTES = 16 << 20


@dataclass(frozen=True)
class Entry:
    file: str
    sets: tuple[int, ...]  # its time set and file set, if any

    @property
    def is_constant(self) -> bool:
        return "*" not in self.file and len(self.sets) < 2


@dataclass(frozen=True)
class CaseFile:
    path: Path
    model: Entry
    variables: dict[str, tuple[Entry, FieldInfo]]
    time_sets: dict[int, tuple[list[float], list[int]]]  # times, and the numbers of their files
    times: list[float]

    def file(self, entry: Entry, step: int) -> Path | None:
        """None where only VTK can tell."""
        if "*" not in entry.file:
            return self.path.parent / entry.file
        key = entry.sets[0] if entry.sets else next(iter(self.time_sets), 1)
        times, numbers = self.time_sets.get(key, ([], []))
        if len(entry.sets) > 1 or len(numbers) < len(times) or not times or step >= len(self.times):
            return None
        number = numbers[max(bisect_right(times, self.times[step]) - 1, 0)]
        return self.path.parent / re.sub(r"\*+", lambda m: f"{number:0{len(m[0])}}", entry.file)


def read_case(path: Path) -> CaseFile:
    return _read_case(path, stamp(path))


@lru_cache(maxsize=8)
def _read_case(path: Path, version: object) -> CaseFile:
    with mapped(path) as content:
        text = content[:_MOST_BYTES].decode(errors="replace").replace("\0", "?")
    lines: list[tuple[str, list[str]]] = []
    for line in text.splitlines():
        key, colon, rest = line.partition("#")[0].partition(":")
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', rest if colon else key)]
        if colon:
            lines.append((" ".join(key.lower().split()), words))
        elif lines and words and not words[0].isalpha():
            lines[-1][1].extend(words)
    given = dict(lines)
    if not given.get("model"):
        raise damaged(path, "it has no 'model:' line, so it is not a whole EnSight case")
    if "gold" not in " ".join(given.get("type", [])).lower():
        raise Place(path).error("only EnSight Gold can be read. Export it as EnSight Gold.")
    try:
        model = [word for word in given["model"] if word != "change_coords_only"]
        count = next(place for place, word in enumerate(model) if not word.isdigit())
        variables = {}
        for key, words in lines:
            if kind := _VARIABLE.fullmatch(key):
                info = FieldInfo(_COMPONENTS[kind[1]], "", "point" if kind[2] == "node" else "cell")
                sets = tuple(int(word) for word in words[:-2] if word.isdigit())
                variables[words[-2]] = Entry(words[-1], sets), info
        time_sets = _time_sets(path, lines)
    except (ValueError, LookupError, StopIteration):
        raise damaged(path, "a line on its geometry, variables or times is incomplete") from None
    times = sorted({time for times, _ in time_sets.values() for time in times})
    entry = Entry(model[count], tuple(map(int, model[:count])))
    return CaseFile(path, entry, variables, time_sets, times)


def _time_sets(
    path: Path, lines: list[tuple[str, list[str]]]
) -> dict[int, tuple[list[float], list[int]]]:
    sets: dict[int, dict[str, list[str]]] = {}
    current: dict[str, list[str]] = {}
    for key, words in lines:
        if key in ("time set", "file set"):
            current = sets.setdefault(int(words[0]), {}) if key == "time set" else {}
        elif key.endswith(" file") and words and current:
            with mapped(path.parent / words[0]) as content:
                listed = content[:_MOST_BYTES].decode(errors="replace")
            current[key.removesuffix(" file")] = listed.replace(",", " ").split()
        else:
            current[key] = words
    found = {}
    for number, given in sets.items():
        times = [float(word) for word in given["time values"]]
        if len(times) < int(given["number of steps"][0]):
            raise damaged(path, f"time set {number} has fewer times than steps")
        times = times[: int(given["number of steps"][0])]
        numbers = [int(word) for word in given.get("filename numbers", [])]
        if "filename start number" in given:
            start = int(given["filename start number"][0])
            increment = int(given.get("filename increment", ["1"])[0])
            numbers = [start + place * increment for place in range(len(times))]
        found[number] = times, numbers
    return found
