"""How far our slices are from ParaView's: the mean difference of all channels, out of 255.

xvfb-run -a -s '-screen 0 1920x1080x24 -noreset' python -m benchmarks.pictures CASE
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import sides


def difference(ones, others):
    pairs = zip(sorted(ones), sorted(others), strict=True)
    pixels = ([np.asarray(Image.open(p).convert("RGB"), np.int16) for p in pair] for pair in pairs)
    return np.mean([np.abs(one - other).mean() for one, other in pixels])


def main():
    case, out, names = Path(sys.argv[1]).resolve(), sides.WORK / "pictures", ",".join(sides.RANGES)
    shutil.rmtree(out, ignore_errors=True)
    for command in (
        sides.ours(case, out / "ours"),
        sides.paraview(case, out / "default", "--vars", names),
        sides.paraview(case, out / "whole", "--vars", names, "--keep-polyhedra"),
    ):
        subprocess.run(command, check=True, capture_output=True)
    rows = {}
    for name in sides.RANGES:
        ours = list((out / "ours/slice" / name).iterdir())
        default, whole = (list((out / side).glob(f"{name}_*")) for side in ("default", "whole"))
        rows[name] = difference(ours, default), difference(ours, whole), difference(default, whole)
    rows["All"] = np.mean(list(rows.values()), axis=0)
    print("| Variable | To ParaView | To ParaView with whole polyhedra | Between those two |")
    print("|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row)} |")


if __name__ == "__main__":
    main()
