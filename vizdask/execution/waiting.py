"""`vizdask wait`."""

import time
from typing import Any

from vizdask.errors import Place
from vizdask.reporting.terminal.status import read_status
from vizdask.store.paths import OutputFolder
from vizdask.store.run_list import live_runs_in
from vizdask.store.run_lock import live_owner

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 2.0


def wait(output: OutputFolder) -> dict[str, Any]:
    """The status of the folder's run, once that has ended.

    The list also knows of a run that is still planning, or is sending its notice.
    """
    awaited, pause = live_runs_in(output), _FIRST_PAUSE_S
    while True:
        if not live_owner(output) and not any(run.again().is_live() for run in awaited):
            status = read_status(output)
            if status["state"] != "running":  # else another has just begun
                break
        time.sleep(pause)
        pause = min(1.2 * pause, _LONGEST_PAUSE_S)
    if awaited and status["started"] < min(run.started for run in awaited) - 0.001:
        raise Place(output.root).error("the run was refused or stopped before its work began.")
    return status
