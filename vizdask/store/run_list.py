"""This user's live and recent runs, wherever their folders are.

Each has a file of its own, which only it writes, so a shared home needs no lock.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from vizdask._util.files import fingerprint, read_json, refresh, write_json
from vizdask.config.paths import with_home
from vizdask.store.paths import OutputFolder
from vizdask.store.run_lock import is_alive, own_signature, signer

FORMAT_VERSION = 1
_MOST_KEPT = 200
_KEPT_S = 30 * 86400
# On another host, a run gives no sign of life before it has its folder, nor after.
_PLANNING_S, _NOTIFYING_S = 300, 60


@dataclass
class ListedRun:
    file: Path
    name: str
    campaign: str
    output: str
    started: float
    signature: dict[str, Any]  # of its process
    state: str | None = None  # once its work has ended
    ended: float | None = None
    is_over: bool = False  # and its notice has been sent

    @classmethod
    def begin(cls, name: str, campaign: Path, output: Path) -> Self:
        _forget_old_runs()
        file = _folder() / f"{time.time_ns()}-{os.getpid()}-{fingerprint(campaign)}.json"
        run = cls(file, name, str(campaign), str(output), time.time(), own_signature())
        run._write()
        return run

    def end(self, state: str, is_over: bool = True) -> None:
        self.state, self.ended, self.is_over = state, self.ended or time.time(), is_over
        self._write()

    def forget(self) -> None:
        with suppress(OSError):
            self.file.unlink()

    def again(self) -> "ListedRun":
        """As it stands now. One that has been forgotten was refused."""
        return _read(self.file) or replace(self, is_over=True)

    def is_live(self) -> bool:
        if self.ended or self.is_over:
            is_recent = time.time() - (self.ended or 0) < _NOTIFYING_S
            return not self.is_over and is_alive(self.signature, elsewhere=is_recent)
        holds_folder = signer(OutputFolder(Path(self.output))) == self.signature
        is_new = time.time() - self.started < _PLANNING_S
        return holds_folder or is_alive(self.signature, elsewhere=is_new and not self._has_begun())

    def _has_begun(self) -> bool:
        with suppress(OSError):
            return OutputFolder(Path(self.output)).events.stat().st_mtime >= self.started
        return False

    def _write(self) -> None:
        facts = {key: value for key, value in vars(self).items() if key != "file"}
        with suppress(OSError):  # a home that is full or read-only must not cost the run
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_json(self.file, {"version": FORMAT_VERSION, "run": facts})


def listed_runs(campaign: Path | None = None) -> Iterator[ListedRun]:
    """The newest first."""
    return filter(None, map(_read, _files(fingerprint(campaign) if campaign else "")))


def live_runs_in(output: OutputFolder) -> list[ListedRun]:
    return [run for run in listed_runs() if run.output == str(output.root) and run.is_live()]


def _folder() -> Path:
    return with_home(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "vizdask/runs"


def _files(ending: str = "") -> list[Path]:
    refresh(folder := _folder())
    with suppress(OSError):
        return sorted(folder.glob(f"[0-9]*-*{ending}.json"), reverse=True)
    return []


def _read(file: Path) -> ListedRun | None:
    found = read_json(file)
    with suppress(KeyError, TypeError):
        return ListedRun(file, **found["run"]) if found["version"] == FORMAT_VERSION else None
    return None


def _forget_old_runs() -> None:
    oldest = str(time.time_ns() - _KEPT_S * 10**9)
    for number, file in enumerate(_files(), 1):
        is_old = number >= _MOST_KEPT or file.name < oldest
        if is_old and (run := _read(file)) and not run.is_live():
            run.forget()
