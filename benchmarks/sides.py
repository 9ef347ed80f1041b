"""The commands with which vizdask and its peers draw the same slices."""

import json
import os
import sys
from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE / "work"
RANGES = json.loads((HERE / "peers/ranges.json").read_text())
CORES = len(os.sched_getaffinity(0))


def ours(case, out):
    campaign = {
        "case": str(case),
        "formats": ["png"],
        "annotations": False,
        "variables": {name: {"range": limits} for name, limits in RANGES.items()},
        "views": {"mid": {"slice": {"z": 1.01}, "region": {"x": [-3, 9], "y": [-3.375, 3.375]}}},
    }
    path = WORK / "slices.yaml"
    WORK.mkdir(exist_ok=True)
    path.write_text(json.dumps(campaign))
    return [sys.executable, "-m", "vizdask", "run", path, "--partition", "local", "--output", out]


def paraview(case, out, *options):
    return [os.environ.get("PVBATCH", "pvbatch"), HERE / "peers/pv_slices.py", case, out, *options]


def pyvista(case, out, part):
    return [sys.executable, HERE / "peers/pyvista_slices.py", case, out, part]
