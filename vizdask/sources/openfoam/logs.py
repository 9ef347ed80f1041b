"""What a solver's log says of the end of its run. Logs have no fixed name or place."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"log.*|.*\.(log|out|o\d+)")  # the last two are those of batch systems
_CONVERGED = re.compile(rb"[A-Z] solution converged in ([\d.e+]+) iterations")
_TAIL_BYTES = 2**16  # function objects go on printing after the last iteration
_MOST_LOGS = 8


def has_ended(log: Path) -> bool:
    return b"End" in _tail(log).splitlines()[-10:]


def convergences(case: Path) -> Iterator[tuple[str, int]]:
    """By the newest logs in its folder: the step at which the solver converged, and when."""
    logs = []
    with suppress(OSError):
        logs = [(p.stat().st_mtime_ns, p) for p in case.iterdir() if _NAME.fullmatch(p.name)]
    for written, log in sorted(logs)[-_MOST_LOGS:]:
        for step in _CONVERGED.findall(_tail(log)):
            yield step.decode(), written


def _tail(log: Path) -> bytes:
    with suppress(OSError, ValueError):
        if log.is_file():
            with log.open("rb") as file:
                file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
                return file.read(_TAIL_BYTES)
    return b""
