"""Running pvbatch, and hearing what it says. It exits with 0 after most errors."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from vizdask.clusters.worker.slot import ProgramFailedError
from vizdask.tasks.paraview.launch import MARK, Launch

_LOOK_S = 0.05
_LEFTOVER_PATIENCE_S = 2
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ERROR = re.compile(r"\bERR\| (.*)|^ERROR: (In .*)")
_READER_WARNING = re.compile(r"OpenFOAMReader\S*\s+WARN\| (.*)")
_ADDRESS = re.compile(r" \((0x)?[\da-fA-F]{6,}\)")


def complaint(line: str, ignored: Sequence[str]) -> str | None:
    """ParaView's words, if the line is an error of any kind or a warning of the case's reader."""
    found = _ERROR.search(line) or _READER_WARNING.search(line)
    if not found or any(text in line for text in ignored):
        return None
    return _ADDRESS.sub("", found[found.lastindex or 0]).strip()


def reported(words: str) -> str:
    return f"ParaView reports \"{words}\". If that does no harm, list some of it under 'ignore'."


def messages(
    launch: Launch, log: Path, on_look: Callable[[], None] = lambda: None
) -> Iterator[str | dict[str, Any]]:
    """ParaView's lines, and the facts that our code in it reports, as they come."""
    earlier = psutil.Process().children()
    with log.open("ab") as sink, log.open("rb") as source:
        process = subprocess.Popen(
            launch.command,
            env=launch.environment,
            cwd=launch.cwd,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
        )
        try:
            rest, has_ended = b"", False
            while not has_ended:
                has_ended = process.poll() is not None
                *lines, rest = (rest + source.read() + b"\n" * has_ended).split(b"\n")
                yield from (_heard(line) for line in lines if line.strip())
                on_look()
                time.sleep(0 if has_ended else _LOOK_S)
        finally:
            _stop(process, earlier)
    if process.returncode:
        raise ProgramFailedError("pvbatch", process.returncode)


def _heard(raw: bytes) -> str | dict[str, Any]:
    line = _COLOUR.sub("", raw.decode(errors="replace"))
    if line.startswith(MARK + "{"):
        with suppress(ValueError):
            return dict(json.loads(line.removeprefix(MARK)))
    os.write(2, f"{line}\n".encode())  # the task's log
    return line


def _stop(process: subprocess.Popen[bytes], earlier: list[psutil.Process]) -> None:
    """xvfb-run does not wait for its server, which then falls to the task process."""
    if process.poll() is None:
        for member in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                member.kill()
        process.kill()
        process.wait()
    orphans = [child for child in psutil.Process().children() if child not in earlier]
    psutil.wait_procs(orphans, _LEFTOVER_PATIENCE_S)
