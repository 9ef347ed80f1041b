"""The commands with which vizdask and its peers draw the same pictures, and their timing."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
WORK = HERE / "work"
PILLAR, CUBE = HERE / "peers/pillar.json", HERE / "peers/cube.json"
RANGES = json.loads(PILLAR.read_text())["ranges"]
CORES = len(os.sched_getaffinity(0))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: int  # of the largest process


def ours(case, out, scene=PILLAR, view="slice", **keys):
    scene = json.loads(scene.read_text())
    campaign = {
        "case": str(case),
        "formats": ["png"],
        "annotations": False,
        "variables": {name: {"range": limits} for name, limits in scene["ranges"].items()},
        "views": {view: scene["views"][view]},
    }
    path = WORK / "campaign.yaml"
    WORK.mkdir(exist_ok=True)
    path.write_text(json.dumps(campaign | keys, default=str))
    return [sys.executable, "-m", "vizdask", "run", path, "--partition", "local", "--output", out]


def paraview(case, out, *options, scene=PILLAR):
    program = os.environ.get("PVBATCH", "pvbatch")
    return [program, HERE / "peers/pv_views.py", scene, case, out, *options]


def pyvista(case, out, part):
    return [sys.executable, HERE / "peers/pyvista_slices.py", case, out, part]


def time_side(commands, out, frames, pattern="*.png", **environment):
    """The commands start together, in an empty output folder, and the clock stops with the last."""
    shutil.rmtree(out, ignore_errors=True)
    os.sync()
    started = time.perf_counter()
    with (WORK / "log.txt").open("w") as log:
        options = {"stdout": log, "stderr": log, "env": os.environ | environment}
        processes = [subprocess.Popen(command, **options) for command in commands]
        ends = [os.wait4(process.pid, 0) for process in processes]
    seconds = time.perf_counter() - started
    made = len([path for path in out.rglob(pattern) if ".vizdask" not in path.parts])
    if made != frames or any(status for _, status, _ in ends):
        raise SystemExit(f"{made} of {frames} files were made: see {log.name}")
    peaks = [usage.ru_maxrss * 1024 for _, _, usage in ends] + task_peaks(out)
    cpu_seconds = sum(usage.ru_utime + usage.ru_stime for _, _, usage in ends)
    return Cost(seconds, cpu_seconds, max(peaks) >> 20)


def task_peaks(out):
    """In resident bytes, like the peers'. Nothing if the side is not ours."""
    record = out / "run.json"
    attempts = json.loads(record.read_text())["attempts"] if record.exists() else []
    return [attempt["resident_bytes"] for attempt in attempts]


def warm(folder):
    """Every side starts with a warm page cache."""
    for path in folder.rglob("*"):
        if path.is_file():
            path.read_bytes()
