"""The run's one log. The driver alone appends to it, and every display reads from it."""

import itertools
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from vizdask._util.files import append_lines, open_to_read, published
from vizdask.config.redaction import Redactor
from vizdask.errors import Place

FORMAT_VERSION = 1
_END_BYTES = 2**20  # they hold a run's end, and the few events that are added afterwards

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
            line = json.dumps(event).encode() + b"\n"
            try:
                while line:  # a disk that is nearly full takes a part, without an error
                    line = line[self._file.write(line) :]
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


def was_cut_short(path: Path) -> bool:
    """Whether its run was killed, interrupted or stopped. False if there is no such log."""
    try:
        with open_to_read(path) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
            lines = [line for line in file if line.startswith(b'{"event": "run_ended"')]
        end = json.loads(lines[-1])
    except OSError:
        return False
    except (IndexError, ValueError):
        return True
    return bool(end["state"] == "interrupted" or end["why"])


def redact_log(path: Path) -> None:
    """Version 0.1 logged the profiles whole."""
    if next(read_run(path)) != next(read_lines(path)):
        with published(path) as temporary, temporary.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(event) + "\n" for event in read_run(path))


def read_lines(path: Path) -> Iterator[Any]:
    """The values in a file of JSON lines, without a line that a killed writer left unfinished.

    Only a file that is absent counts as empty: a manifest or a receipt decides what is deleted.
    """
    try:
        file = open_to_read(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise Place(path).error(f"cannot be read: {error.strerror}.") from None
    with file:
        for line in file:
            try:
                yield json.loads(line)
            except ValueError:
                continue
