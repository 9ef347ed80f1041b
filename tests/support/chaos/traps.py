"""Traps, which stop one of vizdask's own tasks in the middle, so that a fault can hit it there.

A trap is a file that moves from `set` to `taken` when a task begins. The task reports in `sprung`
when it has come to the operation that the fuse counts, or to its end. See startup/sitecustomize.py.
"""

import itertools
import json
from pathlib import Path

from tests.support.campaigns import is_gone

STARTUP = Path(__file__).with_name("startup")
BLANK = {"fault": None, "task": None}  # it lets one task pass
# The functions of the tasks that every new step brings, as often as they are to be hit.
_OF_EACH_STEP = [
    *["extract", "draw"] * 4,
    *["compile_geometry"] * 2,
    *["measure", "merge_ranges", "join", "sample", "publish"],
]


def trap_for(fault, dice, is_aimed):
    # Renames are rare, but a receipt's line is written just before each.
    only = dice.choice([None, None, "rename"])
    longest = (1 if only else 8) if fault == "io_error" else (4 if only else 32)
    return {
        "fault": fault,
        "task": dice.choice(_OF_EACH_STEP) if is_aimed else None,
        "only": only,  # the operation that its fuse counts
        "fuse": int(longest ** dice.random()),
        # A task that goes on at once races with whatever is to end it, and with its successor.
        "linger": 0 if fault in ("walltime", "fill_disk") else dice.choice([0, 3, 3]),
        "luck": dice.random(),  # for whatever else its fault leaves to chance
    }


class Traps:
    def __init__(self, folder):
        self._folder, self._numbers = folder / "traps", itertools.count()
        for name in ("set", "taken", "sprung", "tried"):
            (self._folder / name).mkdir(parents=True)

    def set(self, trap):
        (draft := self._folder / "draft").write_text(json.dumps(trap))
        draft.rename(self._folder / f"set/{next(self._numbers):05d}")

    def are_waiting(self):
        return any(self._unsprung())

    def sprung(self):
        """Each task goes on once its trap has been handled. That of a dead task is set again."""
        for path in sorted((self._folder / "taken").iterdir()):
            report = self._folder / "sprung" / path.name
            if is_gone(int(path.suffix[1:])):
                path.rename(self._folder / "set" / path.stem)
            elif report.exists():
                yield json.loads(report.read_text())
                path.unlink()

    def withdraw(self):
        """Between runs. Returns the faults that no task has met."""
        faults = []
        for path in self._unsprung():
            faults.append(json.loads(path.read_text())["fault"])
            path.unlink()
        return list(filter(None, faults))

    def _unsprung(self):
        return sorted([*self._folder.glob("set/*"), *self._folder.glob("taken/*")])
