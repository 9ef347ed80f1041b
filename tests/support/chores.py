"""Work for the guard's tests. Each function runs in a task process."""

import ctypes
import os
import subprocess
import sys
import time

KEPT = []


def idle(_, context):
    context.facts["pid"] = os.getpid()


def keep(mb, context):
    KEPT.append(b"x" * (mb << 20))
    idle(None, context)


def grow_in_children(count, context):
    """Each child is within the limit, and has left our process group."""
    code = "import time; held = b'x' * (90 << 20); time.sleep(60)"
    children = [
        subprocess.Popen([sys.executable, "-c", code], start_new_session=True) for _ in range(count)
    ]
    children[0].wait()


def share_with_forks(mb, context):
    held = b"x" * (mb << 20)
    for _ in range(4):
        if not os.fork():
            time.sleep(1)
            os._exit(len(held) * 0)
    for _ in range(4):
        os.wait()


def map_file(path, context):
    code = "import mmap, time; m = mmap.mmap(0, 0, prot=1); print(sum(m[::4096])); time.sleep(0.3)"
    with path.open("rb") as file:
        context.facts["sum"] = int(
            subprocess.check_output([sys.executable, "-c", code], stdin=file)
        )


def hold_the_gil(seconds, context):
    context.progress("t = 61.5")
    ctypes.PyDLL(None).sleep(seconds)


def plod(steps, context):
    for step in range(steps):
        context.progress(f"t = {step}")
        time.sleep(0.2)


def crash(_, context):
    context.progress("t = 62")
    ctypes.string_at(0)


def be_killed(_, context):
    os.kill(os.getpid(), 9)


def end_with_the_job(_, context):
    """As a batch system does at the walltime."""
    os.kill(os.getppid(), 15)
    os.kill(os.getpid(), 15)
