"""The file in which a chunk's numbers wait for their tables and plots."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, CacheFile
from vizdask._util.arrays import Array
from vizdask._util.files import refresh
from vizdask.errors import DamagedFileError
from vizdask.tasks.plotting.specs import CaseSamples, Sampled, Topic

FORMAT_VERSION = 1
SUFFIX = ".samples"


class Numbers(NamedTuple):
    """Of one step."""

    rows: Mapping[Topic, Array]  # without the time. A row that is all NaN parts two curves
    misses: Sequence[str] = ()  # what lies off the mesh: a fault if it does at every step


def chunk_file(folder: Path, name: str, number: int) -> Path:
    return folder / f"{name}-{number}{SUFFIX}"


def stored_key(path: Path) -> str | None:
    """A file with steps that could not be read serves one run, and is then made again."""
    with suppress(DamagedFileError):
        meta = ArrayFile(path).meta
        return None if meta["problems"] else str(meta["key"])
    return None


def begin(file: ArrayWriter, key: str) -> None:
    file.meta.update(version=FORMAT_VERSION, key=key, steps={}, gone=[])


def add_step(file: ArrayWriter, step: Sampled, numbers: Numbers) -> None:
    file.meta["steps"][step.name] = step._asdict() | {"misses": numbers.misses}
    for topic, rows in numbers.rows.items():
        file.add(f"{topic}/{step.name}", rows)


def earlier_numbers(path: Path, steps: Sequence[Sampled]) -> dict[str, Numbers]:
    """Of those steps that the file has, and whose inputs are still the same."""
    found = {}
    with suppress(DamagedFileError):
        file, topics = ArrayFile(path), list[Topic](["", "-along"])
        for step in steps:
            if (entry := file.meta["steps"].get(step.name)) and entry["key"] == step.key:
                rows = {t: file[name] for t in topics if (name := f"{t}/{step.name}") in file}
                found[step.name] = Numbers(rows, entry["misses"])
    return found


def columns_in(meta: Mapping[str, Any]) -> list[str]:
    """Those of a history that a file has after the time."""
    return list(meta.get("matches") or [meta["column"]])


def aligned(rows: Array, columns: Sequence[str], wanted: Sequence[str]) -> Array:
    """A history's rows with the wanted columns in place of its own. Those it lacks are empty."""
    own, blank = dict(zip(columns, rows.T[1:], strict=True)), np.full(len(rows), np.nan)
    return np.column_stack([rows[:, 0], *(own.get(name, blank) for name in wanted)])


class Samples:
    """One case's, from all its chunks."""

    def __init__(self, case: CaseSamples) -> None:
        self.label, self.is_baseline, paths = case.label, case.is_baseline, list(case.files)
        self.clock = case.clock
        if case.follows_others:
            refresh(paths[0].parent)
            name, _, first = paths[0].stem.partition("-")
            earlier = (chunk_file(paths[0].parent, name, n) for n in range(int(first)))
            paths[:0] = filter(Path.exists, earlier)
        self._files = list(map(CacheFile, paths))
        self._by_step = {step: file for file in self._files for step in file.meta["steps"]}
        self.times: dict[str, float | None] = {
            step: file.meta["steps"][step]["time"] for step, file in self._by_step.items()
        }

    def problems(self) -> list[str]:
        """Why steps could not be read, and what lies off the mesh at all of them."""
        found = [
            why
            for meta in (file.meta for file in self._files)
            for step, why in meta["problems"].items()
            if step not in meta["gone"]
        ]
        first, *others = [f.meta["steps"][s]["misses"] for s, f in self._by_step.items()] or [[]]
        always = set(first).intersection(*others)
        return [*dict.fromkeys(found), *(miss for miss in first if miss in always)]

    def columns(self) -> list[str]:
        """Of a history."""
        return columns_in(self._files[0].meta)

    def stamp(self, step: str) -> str:
        return str(self._by_step[step].meta["steps"][step]["stamp"]) if step else ""

    def check(self, step: str) -> None:
        for file in self._files:
            file.check(step)

    def at(self, step: str, topic: Topic) -> Array:
        return self._by_step[step][f"{topic}/{step}"]

    def blocks(self, topic: Topic) -> Iterator[Array]:
        """Each step's rows, after its time. A history is one block, and has its own times."""
        for step, time in self.times.items():
            rows = self.at(step, topic)
            rows = rows[~np.isnan(rows).all(axis=1)] if len(rows) > 1 else rows
            yield rows if time is None else np.column_stack([np.full(len(rows), time), rows])
