"""Proof that we wrote an output, from which inputs, and that it has not changed since."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from vizdask.events import read_lines
from vizdask.files import stamp

FORMAT_VERSION = 1


@dataclass
class Receipt:
    """One task's outputs. Lines are appended as they appear, so a crash forgets none."""

    path: Path
    root: Path

    def _lines(self, having: str) -> Iterator[dict[str, Any]]:
        for line in read_lines(self.path):
            if isinstance(line, dict) and line.get("version") == FORMAT_VERSION and having in line:
                yield line

    @cached_property
    def _entries(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        return {
            line["file"]: (line["key"], tuple(line["stamp"] or ())) for line in self._lines("file")
        }

    def holds(self, file: Path, key: str) -> bool:
        return self.why_not(file, key) is None

    def why_not(self, file: Path, key: str) -> str | None:
        """Why the file must be made, or None if it holds."""
        entry = self._entries.get(self._name(file))
        if entry is None:
            return "new"
        if entry[0] != key:
            return "inputs or settings changed"
        found = stamp(file)
        return None if found == entry[1] else "damaged" if found else "missing"

    def revoke(self) -> None:
        """The files count as out of date, though still as ours."""
        for file in self.files():
            if self.is_ours(file):
                self.record(file, "revoked")

    def files(self) -> list[Path]:
        return [self.root / name for name in self._entries]

    def is_ours(self, file: Path) -> bool:
        """Whether the file is still as we wrote it."""
        entry = self._entries.get(self._name(file))
        return entry is not None and entry[1] == stamp(file)

    def record(self, file: Path, key: str) -> None:
        self._append(file=self._name(file), key=key, stamp=stamp(file))

    def note(self, notes: Mapping[str, Any]) -> None:
        """What was noticed about the outputs. Later notes replace earlier ones of their name."""
        self._append(notes=notes)

    def notes(self) -> dict[str, Any]:
        return {name: note for line in self._lines("notes") for name, note in line["notes"].items()}

    def _append(self, **line: Any) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as lines:
            # The line break comes first, to end a line that a killed writer left unfinished.
            lines.write("\n" + json.dumps({"version": FORMAT_VERSION, **line}))

    def _name(self, file: Path) -> str:
        return os.fspath(file).removeprefix(f"{self.root}/")
