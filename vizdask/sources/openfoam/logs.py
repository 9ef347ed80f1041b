"""What a solver's log says of the end of its run. Logs have no fixed name or place."""

import re
from contextlib import suppress
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.sources.model import Step

_NAME = re.compile(r"log.*|.*\.(log|out|o\d+)")  # the last two are those of batch systems
_CONVERGED = re.compile(rb"[A-Z] solution converged in ([\d.e+]+) iterations")
_TAIL_BYTES = 2**16  # function objects go on printing after the last iteration
_TIME = re.compile(rb"(?m)^Time = (\d+(?:\.\d+)?(?:e[+-]\d+)?)")
_SETTINGS = ("controlDict", "fvSolution", "fvSchemes")
_LOG_TO_STEP_NS = 60 * 10**9  # a solver says that it has converged, and then writes


def has_ended(log: Path) -> bool:
    return b"End" in _tail(log).splitlines()[-10:]


def has_converged(case: Path, step: Step, written: int) -> bool:
    """Whether a log in the case's folder says so of this step, and nothing points to a sequel."""
    # The log of an earlier solution may name a step that this one only passes.
    logs = (path for path in case.iterdir() if _NAME.fullmatch(path.name))
    text = b"\n".join(_tail(log) for log in logs if _changed(log) >= written - _LOG_TO_STEP_NS)
    return (
        step.name.encode() in _CONVERGED.findall(text)
        and all(float(time) <= step.time for time in _TIME.findall(text))
        and all(_changed(case / "system" / name) <= written for name in _SETTINGS)
    )


def _changed(path: Path) -> int:
    return (stamp(path) or (0, 0))[1]


def _tail(log: Path) -> bytes:
    with suppress(OSError, ValueError):
        if log.is_file():
            with log.open("rb") as file:
                file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
                return file.read(_TAIL_BYTES)
    return b""
