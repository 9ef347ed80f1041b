"""What to do when an attempt has not succeeded."""

from collections import Counter
from typing import Literal

from vizdask.clusters.worker.slot import Ending

Remedy = Literal["retry", "enlarge", "fail", "stop"]

MOST_CRASHES = 3
MOST_HANGS = 2
# A lost job is not the task's fault, but a task that takes its worker down each time must end.
MOST_LOSSES = 20


def remedy(ending: Ending, so_far: Counter[Ending], node_in_doubt: bool) -> Remedy:
    """`so_far` counts the task's attempts by their ending, this one included."""
    match ending:
        case "disk":
            return "stop"
        case "memory":
            return "enlarge"
        case "killed" | "starved":
            # Once, it may be someone else's doing. SIGKILL is also how memory watchdogs act.
            return "enlarge" if so_far[ending] > 1 else "retry"
        case "fault":
            return "retry" if node_in_doubt and so_far["fault"] == 1 else "fail"
        case "crash":
            return "retry" if so_far["crash"] < MOST_CRASHES else "fail"
        case "timeout":
            return "retry" if so_far["timeout"] < MOST_HANGS else "fail"
        case "stopped":
            return "retry" if so_far["stopped"] < MOST_LOSSES else "fail"
    return "fail"


def is_last_resort(so_far: Counter[Ending]) -> bool:
    return so_far["crash"] >= MOST_CRASHES - 1 or so_far["timeout"] >= MOST_HANGS - 1
