"""A small decomposed case with known fields, and campaigns on it that run in this process."""

import shutil

import numpy as np

from tests.support import foam
from tests.support.campaigns import render

VIEWS = {
    "cut": {"slice": {"z": 0.4}},
    "wall": {"surface": ["zmin", "xmin"], "body": "ymax"},
    "ball": {"iso": {"r": 0.3}, "body": "zmin"},
    "scan": {"sweep": {"x": [0.2, 0.8], "frames": 2}},
}
CUT = {"cut": VIEWS["cut"]}


def solve(case, times, level=0):
    """Writes these steps, over any that are there. The mesh is written only once."""
    fields = {
        "p": lambda x, y, z, t: level + t * x + y,
        "U": lambda x, y, z, t: (level + t + y, 2 * x, 0 * z),
        "r": lambda x, y, z, t: (
            np.hypot(np.hypot(x - 0.5, y - 0.5), z - 0.4 - t / 500) + level / 99
        ),
    }
    fresh = foam.write_case(
        case.with_name(".solving"), foam.hexes(6), fields, map(str, times), lambda c: c[0] > 0.5
    )
    for file in sorted(path for path in fresh.rglob("*") if path.is_file()):
        target = case / file.relative_to(fresh)
        if "polyMesh" not in file.parts or not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
    (case / "system").mkdir(exist_ok=True)
    shutil.rmtree(fresh)
    return case


def purge(case, times):
    for time in times:
        for folder in case.glob(f"processor*/{time}"):
            shutil.rmtree(folder)


def run(folder, **keys):
    return render(folder, **{"case": "case", "variables": ["p"], "views": CUT} | keys)


def frames(out):
    files = sorted(path for path in out.rglob("0*.*") if path.suffix in (".npy", ".png"))
    return {str(f.relative_to(out)): f.read_bytes() for f in files if "set-aside" not in f.parts}


def shown_steps(facts):
    return [f.step for files in facts["plan"].outputs[0].chunks for f in files.frames]


def warnings(facts):
    return " ".join([*facts["plan"].warnings, *facts.get("warnings", ())])


def reads(facts):
    return {"index", "scan", "compile", "extract", "reduce_volume"} & set(facts["phases"])
