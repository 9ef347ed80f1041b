"""The campaign's `notify` program. Its arguments may hold keys, so nothing here shows them."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Self

from vizdask.clusters.cleanup_watchdog import cleanup_watchdog
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import fill_in
from vizdask.config.paths import with_home
from vizdask.errors import InputError
from vizdask.reporting.terminal.summary import summary
from vizdask.store.paths import OutputFolder

PATIENCE_S = 30
_HANDED_OVER = "VIZDASK_NOTIFIER"  # others can see a process's arguments, but not its environment


@dataclass(frozen=True)
class Notifier:
    arguments: tuple[str, ...]
    name: str
    cwd: str
    output: str
    since: float = field(default_factory=time.time)

    @classmethod
    def of(cls, source: CampaignFile, output: OutputFolder) -> Self:
        return cls(source.campaign.notify or (), source.name, str(source.folder), str(output.root))

    def even_if_killed(self) -> AbstractContextManager[None]:
        if not self.arguments:
            return nullcontext()
        environment = {**os.environ, _HANDED_OVER: json.dumps(asdict(self))}
        return cleanup_watchdog([sys.executable, "-P", "-m", __name__], environment)

    def send(self, state: str | None, error: str | None = None) -> None:
        """With no `state`, it is the event log's. Whatever becomes of the program, this returns."""
        if not self.arguments:
            return
        output = OutputFolder(Path(self.output))
        try:
            state, text = summary(output, self.name, self.since, state, error)
            trouble = self._run(state, text, output)
        except (OSError, ValueError, InputError) as fault:
            trouble = f"cannot be started: {getattr(fault, 'strerror', None) or fault}."
        except KeyboardInterrupt:
            trouble = "was interrupted."
        if trouble:
            with suppress(OSError):
                print(f"Warning: notify: '{self.arguments[0]}' {trouble}", flush=True)

    def _run(self, state: str, text: str, output: OutputFolder) -> str | None:
        """Returns what went wrong."""
        values = {"name": self.name, "state": state, "output": self.output}
        values["report"] = str(output.report)
        program, *rest = (fill_in(argument, values) for argument in self.arguments)
        with ExitStack() as stack:
            log = _private_log(output, stack)
            process = subprocess.Popen(
                [str(with_home(program)) if program.startswith("~") else program, *rest],
                cwd=self.cwd,
                stdin=stack.enter_context(_file_with(text)),
                stdout=log or subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        see = f" Its log is {log.name}" if log else ""
        try:
            status = process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            return f"was stopped after {PATIENCE_S} s.{see}"
        finally:
            if process.returncode is None:
                with suppress(OSError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait(1)
        return f"failed with status {status}.{see}" if status else None


def _file_with(text: str) -> IO[bytes]:
    """In memory, since the news may be that the disk is full. A pipe would need a reader."""
    try:
        file: IO[bytes] = open(os.memfd_create("summary"), "w+b")  # noqa: PTH123, SIM115
    except (AttributeError, OSError):  # some builds of Python lack it
        file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(text.encode(errors="replace"))
    file.seek(0)
    return file


def _private_log(output: OutputFolder, stack: ExitStack) -> IO[bytes] | None:
    """None if the run never got its folder."""
    path = output.logs / "notify.log"
    with suppress(OSError):
        output.logs.mkdir(exist_ok=True)
        path.touch(mode=0o600)
        return stack.enter_context(path.open("wb"))
    return None


if __name__ == "__main__":  # the driver has been killed
    Notifier(**json.loads(os.environ.pop(_HANDED_OVER))).send(None)
