"""What the store of extracts holds. The driver alone appends to it, one line of JSON at a time.

An extract is an entry of a batch. A batch holds one shape's geometry, or one field's values on it,
for up to a chunk of steps, in one file for each group of pieces.
"""

import dataclasses
import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from vizdask._util.files import append_lines
from vizdask.errors import Place
from vizdask.store.event_log import read_lines

FORMAT_VERSION = 1
NAME = "manifest.jsonl"
GEOMETRY = ""  # stands for the field of a batch of geometry

Line = dict[str, Any]


class FileRecord(NamedTuple):
    size: int
    mtime_ns: int
    lacks: list[str]  # the entries that its task could not make


@dataclass(eq=False)
class Batch:
    root: Path
    id: str
    case: str
    shape: str
    field: str
    view: str  # for messages
    groups: int
    # Of values, "version|geometry" by step. Of geometry, its method by its name, which is the
    # mesh's version, and for a shape that follows a quantity also "|" and that one's version.
    entries: dict[str, str]
    files: dict[int, FileRecord] = dataclasses.field(
        default_factory=dict
    )  # by group, once they are written
    damaged: set[str] = dataclasses.field(default_factory=set)

    def file_name(self, group: int) -> str:
        return f"{self.shape}/{self.id}-{group}.arrays"

    @cached_property
    def paths(self) -> tuple[Path, ...]:
        return tuple(self.root / self.file_name(group) for group in range(self.groups))

    def written(self) -> dict[str, str]:
        """The entries that every group has made."""
        if len(self.files) < self.groups:
            return {}
        return _without(self.entries, {name for file in self.files.values() for name in file.lacks})

    def sound(self) -> dict[str, str]:
        return _without(self.written(), self.damaged)

    def line(self) -> Line:
        keys = ("case", "shape", "field", "view", "groups", "entries")
        return {"batch": self.id} | {key: getattr(self, key) for key in keys}


def _without(entries: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: v for name, v in entries.items() if name not in names} if names else entries


class Holding(NamedTuple):
    """Of one field on one shape: the latest sound entries, and the batch of each."""

    entries: dict[str, str]
    batches: dict[str, Batch]


@dataclass
class CaseRecord:
    id: str
    facts: dict[str, Any] = dataclasses.field(
        default_factory=dict
    )  # where it is, and what plans asked of it
    steps: dict[str, list[Any]] = dataclasses.field(
        default_factory=dict
    )  # all ever seen: time, is timed
    written: dict[str, dict[str, int]] = dataclasses.field(
        default_factory=dict
    )  # by step, then by field
    chosen: dict[str, bool] = dataclasses.field(default_factory=dict)  # they keep their numbers
    has_mesh: dict[str, bool] = dataclasses.field(default_factory=dict)  # of its own, by step
    superseded: dict[str, bool] = dataclasses.field(default_factory=dict)
    statistics: dict[str, bool] = dataclasses.field(
        default_factory=dict
    )  # versions taken in every cell

    def line(self) -> Line:
        return {"case": self.id} | {key: getattr(self, key) for key in _MERGED}


_MERGED = ("facts", "steps", "written", "chosen", "has_mesh", "superseded", "statistics")


class Manifest:
    """Changes count at once, but reach the disk only with `flush`, so planning writes nothing."""

    def __init__(self, folder: Path, base: Path | None = None) -> None:
        """It also serves what the store `base` holds. Its own extracts are then only a cache."""
        self.folder, self.primary = folder, base or folder
        self.cases: dict[str, CaseRecord] = {}
        self.batches: dict[str, Batch] = {}
        self.uses: list[list[str]] = []  # the shapes and fields of the latest run
        self._pending: list[Line] = []
        self._holdings: dict[tuple[str, str], Holding] | None = None
        for root in filter(None, (base, folder)):
            for line in read_lines(root / NAME):
                if isinstance(line, dict) and line.get("version", 0) > FORMAT_VERSION:
                    raise Place(root / NAME).error(
                        "a later vizdask wrote this. Upgrade to read it."
                    )
                if isinstance(line, dict) and line.get("version") == FORMAT_VERSION:
                    self._apply(line, root)

    @classmethod
    def empty(cls) -> "Manifest":
        """For looking at a case without an output folder."""
        return cls(Path(os.devnull))

    @property
    def size(self) -> int:
        own = (batch for batch in self.batches.values() if batch.root == self.folder)
        return sum(file.size for batch in own for file in batch.files.values())

    def holding(self, shape: str, field: str) -> Holding:
        return self.holdings().get((shape, field)) or Holding({}, {})

    def holdings(self) -> dict[tuple[str, str], Holding]:
        if self._holdings is None:
            found: dict[tuple[str, str], Holding] = defaultdict(lambda: Holding({}, {}))
            for batch in self.batches.values():
                for name in batch.damaged & batch.written().keys():  # nothing outdated stands in
                    entries, batches = found[batch.shape, batch.field]
                    if entries.get(name, batch.entries[name]) != batch.entries[name]:
                        del entries[name], batches[name]
                if sound := batch.sound():
                    found[batch.shape, batch.field].entries.update(sound)
                    found[batch.shape, batch.field].batches.update(dict.fromkeys(sound, batch))
            self._holdings = dict(found)
        return self._holdings

    def values_of(self, case: str) -> Iterator[Batch]:
        """Those that keep a step after the solver has purged it, the oldest first."""
        for batch in self.batches.values():
            if batch.case == case and batch.field != GEOMETRY and batch.root == self.primary:
                yield batch

    def note(self, case: str, **changes: dict[str, Any]) -> CaseRecord:
        """Merges into the case's record whatever is new among these."""
        record = self.cases.setdefault(case, CaseRecord(case))
        for key, values in changes.items():
            known = getattr(record, key)
            if new := {name: value for name, value in values.items() if known.get(name) != value}:
                self._add({"case": case, key: new}, is_saved=self.primary == self.folder)
        return record

    def discard(self, case: str, steps: list[str]) -> None:
        """The solver has written these anew, so none of their values holds any longer."""
        if steps:
            self._add({"case": case, "discard": steps}, is_saved=self.primary == self.folder)

    def forget(self, case: str, steps: set[str]) -> None:
        """Drops them from memory alone, with the geometry that only they lie on."""
        record, before = self.cases[case], self._geometries_used(case)
        for key in ("steps", "written", "chosen", "has_mesh", "superseded"):
            setattr(record, key, _without(getattr(record, key), steps))
        for batch in self.values_of(case):
            batch.entries = _without(batch.entries, steps)
        unused = before - self._geometries_used(case)
        for batch in self.batches.values():
            if batch.case == case and batch.field == GEOMETRY:
                batch.entries = _without(batch.entries, unused)
        self.batches = {name: batch for name, batch in self.batches.items() if batch.entries}
        self._holdings = None

    def _geometries_used(self, case: str) -> set[str]:
        entries = (entry for batch in self.values_of(case) for entry in batch.entries.values())
        names = {entry.partition("|")[2] for entry in entries}
        return names | {name.partition("|")[0] for name in names}

    def note_uses(self, uses: list[list[str]]) -> None:
        if uses != self.uses:
            self._add({"uses": uses})

    def begin(
        self, case: str, shape: str, field: str, view: str, groups: int, entries: dict[str, str]
    ) -> Batch:
        """A new batch never takes an old one's files, so no extract is ever overwritten."""
        batch = Batch(self.folder, secrets.token_hex(6), case, shape, field, view, groups, entries)
        self._pending.append(batch.line())
        self.batches[batch.id] = batch
        return batch

    def commit(self, batch: Batch, group: int, record: FileRecord) -> None:
        self._add({"file": [batch.id, group, *record]}, is_saved=batch.root == self.folder)

    def mark_damaged(self, batch: Batch, entries: set[str]) -> None:
        batch.damaged |= entries
        self._holdings = None

    def flush(self) -> None:
        if self._pending:
            lines = ({"version": FORMAT_VERSION, **line} for line in self._pending)
            append_lines(self.folder / NAME, lines)
            self._pending.clear()

    def _add(self, line: Line, is_saved: bool = True) -> None:
        self._apply(line, self.folder)
        self._pending += [line] * is_saved

    def _apply(self, line: Line, root: Path) -> None:
        if "batch" in line:
            facts = (line[key] for key in ("case", "shape", "field", "view", "groups", "entries"))
            self.batches[line["batch"]] = Batch(root, line["batch"], *facts)
        elif "file" in line:
            name, group, *record = line["file"]
            if name in self.batches:
                self.batches[name].files[group], self._holdings = FileRecord(*record), None
        elif "discard" in line:
            steps, self._holdings = set(line["discard"]), None
            for batch in self.values_of(line["case"]):
                batch.entries = _without(batch.entries, steps & batch.entries.keys())
        elif "uses" in line:
            self.uses = line["uses"]
        else:
            case = self.cases.setdefault(line["case"], CaseRecord(line["case"]))
            for key in line.keys() & _MERGED:
                getattr(case, key).update(line[key])
