"""The run's one log. The driver alone appends to it, and every display reads from it."""

import itertools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from vizdask._util.files import append_lines, open_to_read, published
from vizdask.config.redaction import Redactor
from vizdask.errors import Place

FORMAT_VERSION = 1

Event = dict[str, Any]
Listener = Callable[[Event], None]


class EventLog:
    def __init__(self, path: Path | None, *listeners: Listener) -> None:
        self.failure: OSError | None = None
        self._listeners, self._redact = listeners, Redactor()
        self._warned = set[str]()
        self._file = path.open("wb", buffering=0) if path else None

    def emit(self, kind: str, secret: Event | None = None, /, **facts: Any) -> None:
        """`secret` holds further facts, for listeners alone: others may read the log."""
        event = self._redact(_stamped(kind, facts))
        if self._file and not self.failure:
            try:
                self._file.write(json.dumps(event).encode() + b"\n")
            except OSError as error:  # a full disk must not stop us from cancelling our jobs
                self.failure = error
        for listener in self._listeners:
            listener(event | (secret or {}))

    def warn_once(self, message: str, topic: str = "") -> None:
        """Once for each topic, which by default is the message."""
        if (topic := topic or message) not in self._warned:
            self._warned.add(topic)
            self.emit("warning", message=message)

    def emit_failure(
        self, name: str, why: str, phase: str = "", outputs: Sequence[str] = ()
    ) -> None:
        """One that is no task's."""
        facts = {"task": name, "name": name, "phase": phase, "outputs": list(outputs)}
        self.emit("task_failed", **facts, why=why, log=None, tasks=0, frames=0)

    def show(self, kind: str, **facts: Any) -> None:
        """Readings between two that are logged."""
        for listener in self._listeners:
            listener(_stamped(kind, facts))

    def close(self) -> None:
        if self._file:
            self._file.close()


def _stamped(kind: str, facts: Event) -> Event:
    return {"event": kind, "time": round(time.time(), 3), **facts}


def is_last_plan(event: Event) -> bool:
    """Of a run that follows its solver. It tries failed work again, so only its failures count."""
    return bool(event["event"] == "plan_extended" and not event["plan"]["following"])


def append_event(path: Path, kind: str, **facts: Any) -> None:
    """To the log of a run that is over."""
    append_lines(path, [_stamped(kind, facts)])


def read_run(path: Path) -> Iterator[Event]:
    events = read_lines(path)
    first = next(events, None)
    if not isinstance(first, dict) or first.get("event") != "run_started":
        raise Place(path).error("no run is recorded here yet. Start one with 'vizdask run'.")
    if first["version"] > FORMAT_VERSION:
        raise Place(path).error(f"vizdask {first['vizdask']} wrote this. Upgrade to read it.")
    yield from map(Redactor(), itertools.chain([first], events))


def redact_log(path: Path) -> None:
    """Version 0.1 logged the profiles whole."""
    if next(read_run(path)) != next(read_lines(path)):
        with published(path) as temporary, temporary.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(event) + "\n" for event in read_run(path))


def read_lines(path: Path) -> Iterator[Any]:
    """The values in a file of JSON lines, without a line that a killed writer left unfinished."""
    try:
        file = open_to_read(path)
    except OSError:
        return
    with file:
        for line in file:
            try:
                yield json.loads(line)
            except ValueError:
                continue
