"""The commands with which vizdask and its peers draw the same pictures, and their timing."""

import compileall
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
VIZDASK = [sys.executable, "-P", "-m", "vizdask"]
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
        "views": {name: scene["views"][name] for name in view.split(",")},
    }
    path = WORK / "campaign.yaml"
    WORK.mkdir(exist_ok=True)
    compileall.compile_dir(HERE.parent / "vizdask", quiet=1)  # as pip does, and did for the peers
    path.write_text(json.dumps(campaign | keys, default=str))
    return [*VIZDASK, "run", path, "--partition", "local", "--output", out]


def sized(workers, threads, gpus=0):
    """Options that make this machine a node of so many workers."""
    node = {"cpus": workers * threads, "memory": f"{8 * workers}GB", "gpus": gpus}
    profile = {"scheduler": "local", "node": node, "stages": {"base": {"memory": "7GB"}}}
    (WORK / "profiles").mkdir(exist_ok=True)
    (WORK / "profiles/local.yaml").write_text(json.dumps(profile))
    return ["--profiles", WORK / "profiles"]


def on_cores(count, command):
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count])), *command]


def paraview(case, out, *options, scene=PILLAR, script="pv_views.py"):
    program = os.environ.get("PVBATCH", "pvbatch")
    return [program, HERE / "peers" / script, scene, case, out, *options]


def pyvista(case, out, part):
    return [sys.executable, HERE / "peers/pyvista_slices.py", case, out, part]


def time_side(commands, out, frames, pattern="*.png", afresh=True, **environment):
    """The commands start together, in an empty output folder, and the clock stops with the last."""
    if afresh:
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


def median_of_three(command, out, frames, pattern="*.png", **environment):
    return sorted(time_side([command], out, frames, pattern, **environment) for _ in range(3))[1]


def attempts(out):
    """Nothing if the side is not ours."""
    record = out / "run.json"
    return json.loads(record.read_text())["attempts"] if record.exists() else []


def task_peaks(out):
    """In resident bytes, like the peers'."""
    return [attempt["resident_bytes"] for attempt in attempts(out)]


def link_steps(source, count, name="linked"):
    """A case with `count` steps that reuse the source's. No side looks at where a link leads."""
    case = WORK / name
    shutil.rmtree(case, ignore_errors=True)
    case.mkdir(parents=True)
    (case / "case.foam").touch()
    for part in ("constant", "system"):
        (case / part).symlink_to(source / part)
    steps = sorted(source.glob("[0-9]*"), key=lambda step: float(step.name))
    for index in range(count):
        (case / str(index + 1)).symlink_to(steps[index % len(steps)])
    warm(source)
    return case


def warm(folder):
    """Every side starts with a warm page cache."""
    for path in {path.stat().st_ino: path for path in folder.rglob("*") if path.is_file()}.values():
        path.read_bytes()
