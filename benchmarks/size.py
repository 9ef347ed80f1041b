"""Memory and time as a decomposed case grows, and the cost of listing a very large one.

xvfb-run -a -s '-screen 0 1920x1080x24 -noreset' python -m benchmarks.size
"""

import shutil
import sys
import time

import vizdask
from benchmarks import sides
from benchmarks.synthetic import cube, write_cube
from tests.support.campaigns import write_yaml

STEPS, PIECES = 2000, 1000


def growth():
    out = sides.WORK / "out"
    print("| View | Cells | Largest task, MB | Seconds | Tuned pvbatch, MB | Its seconds |")
    print("|---|---|---|---|---|---|")
    for view in ("slice", "surface"):
        for side in (100, 216):
            sides.warm(case := cube(side, 64))
            cost = sides.median_of_three(sides.ours(case, out, sides.CUBE, view), out, 8)
            row = [max(sides.task_peaks(out)) >> 20, f"{cost.seconds:.1f}"]
            options = ("--view", view, "--vars", "p,U", "--tuned")
            peer = sides.time_side([sides.paraview(case, out, *options, scene=sides.CUBE)], out, 8)
            row += [peer.peak_mb, f"{peer.seconds:.1f}"]
            print(f"| {view} | {side**3:,} | {' | '.join(map(str, row))} |", flush=True)


def listing():
    """All pieces but the first are links to one, which makes no visit to them cheaper."""
    case = sides.WORK / "many"
    shutil.rmtree(case, ignore_errors=True)
    one = write_cube(case / "processor0", 2, steps=STEPS)
    for piece in range(1, PIECES):
        (case / f"processor{piece}").symlink_to(one)
    listed = set()
    sys.addaudithook(
        lambda event, args: event in ("os.listdir", "os.scandir") and listed.add(str(args[0]))
    )
    campaign = {"case": case, "variables": ["p", "U"], "views": {"v": {"slice": {"z": 0.4}}}}
    started = time.perf_counter()
    vizdask.plan(write_yaml(sides.WORK / "many.yaml", campaign), partition="local")
    seconds, count = time.perf_counter() - started, sum(str(case) in name for name in listed)
    print(
        f"\nPlanning {STEPS:,} steps, {PIECES:,} pieces: {seconds:.1f} s, {count:,} folders listed"
    )


if __name__ == "__main__":
    growth()
    listing()
