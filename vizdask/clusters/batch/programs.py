"""Running a batch system's client programs."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from vizdask.clusters.backend import BatchError

_BUSY = re.compile(
    r"timed out|unable to contact|temporarily|try again|connection (refused|reset)|"
    r"zero bytes|standby mode|rate limit|communication|cannot connect|not responding",
    re.IGNORECASE,
)


def run_program(
    command: Sequence[str],
    environment: Mapping[str, str],
    timeout_s: float = 60,
    text: str = "",
    cwd: Path | None = None,
    umask: int = -1,
) -> str:
    """What it prints, given `text` on its input. A `umask` of -1 leaves ours."""
    try:
        done = subprocess.run(
            command,
            env=environment,
            cwd=cwd,
            umask=umask,
            input=text,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
            check=False,
            start_new_session=True,  # a Ctrl-C meant for us must not interrupt a cancellation
        )
    except subprocess.TimeoutExpired:
        raise BatchError(f"{command[0]} did not answer in {timeout_s:.0f} s", busy=True) from None
    except OSError as error:
        raise BatchError(f"{command[0]} cannot be started: {error.strerror}") from None
    if done.returncode:
        words = (done.stderr + done.stdout).strip() or f"{command[0]} exited {done.returncode}"
        raise BatchError(words, busy=bool(_BUSY.search(words)))
    return done.stdout
