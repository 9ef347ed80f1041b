"""A user's command for tests: probe.py VARIABLE OUTPUT, run in the campaign's folder.

orders.json says what each variable does. A file in faults/ makes the next probe suffer that fault.
Each start and end is appended to probes.jsonl.
"""

import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path

variable, output = sys.argv[1], Path(sys.argv[2])
order, started = json.loads(Path("orders.json").read_text())[variable], time.time()


def log(event):
    shown = ("VIZDASK", "SLURM_JOB_ID", "SLURM_JOB_PART", "SLURMD", "NUM_GPUS", "CUDA_VIS", "OMP")
    facts = {key: value for key, value in os.environ.items() if key.startswith(shown)}
    facts |= {"event": event, "variable": variable, "start": started, "time": time.time()}
    facts["cpus"] = sorted(os.sched_getaffinity(0))
    with Path("probes.jsonl").open("a") as file:
        file.write(json.dumps({**facts, "pid": os.getpid()}) + "\n")


def next_fault():
    """A variable suffers its own faults in turn, and at most one from faults/."""
    tried = Path("tried", variable)
    tried.parent.mkdir(exist_ok=True)
    count, faults = len(tried.read_text()) if tried.exists() else 0, order.get("faults", [])
    if count < len(faults):
        tried.write_text("x" * (count + 1))
        return faults[count]
    for path in [] if count else Path("faults").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            path.rename(tried)
            tried.write_text("x")
            return path.suffix[1:]
    return None


log("start")
(output / "result.txt").write_text("half")
fault = next_fault()
if fault in ("crash", "kill"):
    os.kill(os.getpid(), signal.SIGSEGV if fault == "crash" else signal.SIGKILL)
if fault == "worker":
    pid = os.getppid()  # the task process; then its fork server, and that one's worker
    for _ in range(2):
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    os.kill(pid, signal.SIGKILL)
if fault in ("hang", "worker"):
    time.sleep(600)
if fault == "error":
    sys.exit("the probe gives up")
held = b"x" * ((900 if fault == "balloon" else order.get("mb", 0)) << 20)
time.sleep(order.get("seconds", 0.3 if len(held) else 0))
while not all(Path(name).exists() for name in order.get("until", [])):
    time.sleep(0.05)
deadline = time.time() + 100
while time.time() < deadline and order.get("together", 0) > sum(
    f'"variable": "{variable[0]}' in line and '"event": "start"' in line
    for line in Path("probes.jsonl").read_text().splitlines()
):
    time.sleep(0.05)
(output / "result.txt").write_text(variable)
log("end")
