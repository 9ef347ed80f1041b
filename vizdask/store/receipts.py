"""Proof that we wrote an output, from which inputs, and that it has not changed since."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from vizdask._util.files import append_lines, published, refresh
from vizdask.store.event_log import read_lines
from vizdask.store.paths import OutputFolder

FORMAT_VERSION = 1
OUTDATED = "inputs or settings changed"

# Of a file that we wrote: we can make it again; we cannot; or someone has written over it.
Claim = Literal["remakeable", "unique", "edited", "foreign", "absent"]
Line = dict[str, Any]


@dataclass
class Receipt:
    """One task's outputs. Lines are appended before their files appear, so a crash forgets none."""

    path: Path
    output: OutputFolder

    def _lines(self, having: str) -> Iterator[Line]:
        for line in read_lines(self.path):
            if isinstance(line, dict) and line.get("version") == FORMAT_VERSION and having in line:
                yield line

    @cached_property
    def _entries(self) -> Mapping[str, list[Line]]:
        """By name, the latest first."""
        entries = defaultdict(list)
        for line in reversed(list(self._lines("file"))):
            entries[line["file"]].append(line)
        return dict(entries)

    def _entry(self, file: Path, found: list[int] | None) -> Line | None:
        entries = self._entries.get(self._name(file), ()) if found else ()
        return next((entry for entry in entries if entry["stamp"] == found), None)

    def _stamp(self, file: Path) -> list[int] | None:
        """Another node may have just written a file that the receipt names."""
        found = _stamp(file)
        if not found and self._name(file) in self._entries:
            refresh(file.parent)
            return _stamp(file)
        return found

    def holds(self, file: Path, key: str) -> bool:
        return self.why_not(file, key) is None

    def why_not(self, file: Path, key: str) -> str | None:
        """Why the file must be made, or None if it holds."""
        if not (entries := self._entries.get(self._name(file))):
            return "new"
        entry = self._entry(file, found := self._stamp(file))
        if (entry or entries[0])["key"] != key:
            return OUTDATED
        return None if entry else "damaged" if found else "missing"

    def claim(self, file: Path) -> Claim:
        if not (found := self._stamp(file)):
            return "absent"
        if entry := self._entry(file, found):
            return "unique" if entry.get("unique") else "remakeable"
        if not (recorded := self.latest(file)["stamp"]):
            return "foreign"
        # Copying a folder changes only the times. That is likely, but nothing to delete it by.
        return "unique" if recorded[0] == found[0] else "edited"

    def latest(self, file: Path) -> Line:
        """What was last recorded of it, whatever has become of it since."""
        return next(iter(self._entries.get(self._name(file), ())), {"key": None, "stamp": None})

    def is_ours(self, file: Path) -> bool:
        return self.claim(file) in ("remakeable", "unique")

    def files(self) -> list[Path]:
        return [self.output.root / name for name in self._entries]

    def record(self, file: Path, key: str, draft: Path | None = None) -> None:
        """`draft` is about to be renamed to `file`, which keeps its size and time."""
        self._append({"file": self._name(file), "key": key, "stamp": _stamp(draft or file)})

    def amend(self, file: Path, **changes: Any) -> None:
        if (entry := self._entry(file, self._stamp(file))) and entry | changes != entry:
            entry.update(changes)
            self._append(entry)

    def revoke(self) -> None:
        """The files count as out of date, though still as ours."""
        for file in self.files():
            self.amend(file, key="revoked")

    def keep_only(self, files: Collection[Path]) -> None:
        latest = {line["file"]: line for line in self._lines("file")}
        with published(self.path) as temporary:
            lines = (json.dumps(latest[self._name(file)]) for file in files)
            temporary.write_text("\n".join(lines), encoding="utf-8")

    def note(self, notes: Mapping[str, Any]) -> None:
        """What was noticed about the outputs. Later notes replace earlier ones of their name."""
        self._append({"notes": notes})

    def notes(self) -> dict[str, Any]:
        return {name: note for line in self._lines("notes") for name, note in line["notes"].items()}

    def _append(self, line: Line) -> None:
        append_lines(self.path, [{"version": FORMAT_VERSION, **line}])

    def _name(self, file: Path) -> str:
        return os.fspath(file).removeprefix(f"{self.output.root}/")


def _stamp(path: Path) -> list[int] | None:
    """A link's own, since what it points to may come and go."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]
