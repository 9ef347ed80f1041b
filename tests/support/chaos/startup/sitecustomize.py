"""On PYTHONPATH in a disturbed run: the side of `traps.py` that lies in vizdask's own processes.

An audit hook counts their operations on the case and the output folder, and acts before the one
that a trap names. No code of the product knows of it.
"""

import contextlib
import errno
import hashlib
import json
import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(os.environ["CHAOS"])
_WATCHED = (f"{FOLDER}/out/", f"{FOLDER}/case/")


def on_operation(act):
    def hook(event, arguments):
        if event in ("open", "os.rename", "os.remove") and str(arguments[0]).startswith(_WATCHED):
            if event == "open":
                event = "write" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read"
            act(event.removeprefix("os."))

    sys.addaudithook(hook)


class TaskTrap:
    def __init__(self, carry_out):
        self._carry_out, self._lock, self._trap = carry_out, threading.Lock(), None

    def __call__(self, request, slot, tell):
        self._trap = self._take(request, slot)
        result = self._carry_out(request, slot, tell)
        trap, self._trap = self._trap, None
        if trap and trap["fault"] == "io_error":  # nothing is left that could fail
            self._taken.rename(FOLDER / "traps/set" / self._taken.stem)
        elif trap:
            self._spring(trap, "end")
        return result

    def count(self, operation):
        with self._lock:
            if not (trap := self._trap) or trap["only"] not in (operation, None):
                return
            trap["fuse"] -= 1
            if trap["fuse"]:
                return
            self._trap = None
        self._spring(trap, operation)

    def _take(self, request, slot):
        """One for each task, since a task that keeps crashing is given up by right."""
        task = request.entry.partition(":")[2]
        self._tried = FOLDER / "traps/tried" / hashlib.sha256(request.work).hexdigest()
        if task == "run_command" or self._tried.exists():
            return None
        for path in sorted((FOLDER / "traps/set").iterdir()):
            with contextlib.suppress(FileNotFoundError):  # another task was quicker
                trap = json.loads(path.read_text())
                has_room = trap["fault"] != "balloon" or slot.stage == "base"
                if trap["task"] in (task, None) and has_room:
                    if not trap["fault"]:
                        return path.unlink()
                    self._taken = path.rename(FOLDER / f"traps/taken/{path.name}.{os.getpid()}")
                    return trap | {"task": task, "limit": slot.limit_bytes}
        return None

    def _spring(self, trap, operation):
        """It stands still until the fault has been dealt."""
        self._tried.touch()
        place = {"job": os.environ["SLURM_JOB_ID"], "node": os.environ["SLURMD_NODENAME"]}
        draft = FOLDER / "traps" / self._taken.name
        draft.write_text(json.dumps(trap | place | {"before": operation, "pid": os.getpid()}))
        draft.rename(FOLDER / "traps/sprung" / draft.name)
        while self._taken.exists():
            time.sleep(0.02)
        if trap["fault"] == "io_error":
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        held = b"x" * (trap["limit"] if trap["fault"] == "balloon" else 0)
        time.sleep(600 if held or trap["fault"] == "hang" else trap["linger"])


def stab_driver(operation, counted=[]):  # noqa: B006 - it counts across calls
    """A mark `stab_driver.NUMBER.FUSE` kills the driver before that many more changes."""
    if operation != "read" and (mark := min(FOLDER.glob("marks/stab_driver*"), default=None)):
        counted.append(operation)
        if len(counted) >= int(mark.suffix[1:]):
            mark.rename(FOLDER / "stabbed")
            os.kill(os.getpid(), signal.SIGKILL)


runpy.run_path(str(Path(__file__).parents[2] / "startup/sitecustomize.py"))
if sys.orig_argv[-1] == "vizdask.clusters.worker.fork_server":
    from vizdask.clusters.worker import child
    from vizdask.outputs import video

    # x264's pictures depend on its thread count, so it gets that of the undisturbed run.
    segment_writer = video.segment_writer
    video.segment_writer = lambda path, size, fps, threads: segment_writer(path, size, fps, 1)
    child._carry_out = TaskTrap(child._carry_out)
    on_operation(child._carry_out.count)
elif sys.orig_argv[1:4] == ["-m", "vizdask", "run"]:
    on_operation(stab_driver)
