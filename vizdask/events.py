"""The run's one log. The driver alone appends to it, and every display reads from it."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1

Event = dict[str, Any]
Listener = Callable[[Event], None]


class EventLog:
    def __init__(self, path: Path | None, *listeners: Listener) -> None:
        self.failure: OSError | None = None
        self._listeners = listeners
        self._file = path.open("wb", buffering=0) if path else None

    def emit(self, kind: str, **facts: Any) -> None:
        event = {"event": kind, "time": round(time.time(), 3), **facts}
        if self._file and not self.failure:
            try:
                self._file.write(json.dumps(event).encode() + b"\n")
            except OSError as error:  # a full disk must not stop us from cancelling our jobs
                self.failure = error
        for listener in self._listeners:
            listener(event)

    def close(self) -> None:
        if self._file:
            self._file.close()


def read_lines(path: Path) -> Iterator[Any]:
    """The values in a file of JSON lines, without a line that a killed writer left unfinished."""
    try:
        file = path.open("rb")
    except OSError:
        return
    with file:
        for line in file:
            try:
                yield json.loads(line)
            except ValueError:
                continue
