"""A slice, a wall and an iso-surface on 30 and on 300 million cells, with default settings.

python -m benchmarks.scale     # writes 4 GB once
"""

import argparse
import sys
import time
from collections import Counter

import numpy as np

from benchmarks import sides
from benchmarks.tiled import STEPS, tiled

OUT = sides.WORK / "out"
SIZES = {"30M": (5, 5, 4), "300M": (10, 10, 10)}
VIEWS = {
    "slice": {"slice": {"z": 0.43}},
    "wall": {"surface": "wallZ0"},
    "iso": {"iso": {"Q": 0.5}},
    "q-slice": {"slice": {"z": 0.43}, "variables": "q"},
    "q-iso": {"iso": {"q": -17}},  # in every piece, so it gets one step only
}
VARIABLES = {"U": {}, "q": {"expr": "qcriterion(U)"}}


def run(case, view, steps):
    """More than one step are added to the output of the first."""
    keys = {"formats": ["mp4"], "annotations": True, "variables": VARIABLES, "times": {"to": steps}}
    command = sides.ours(case, OUT, views={view: {"variables": "U"} | VIEWS[view]}, **keys)
    cost = sides.time_side([command], OUT, 1, "*.mp4", afresh=steps == 1)
    seconds, peaks = Counter(), Counter()
    for attempt in sides.attempts(OUT):
        seconds[attempt["phase"]] += attempt["seconds"]
        peaks[attempt["phase"]] = max(peaks[attempt["phase"]], attempt["resident_bytes"] >> 20)
    phases = ", ".join(f"{phase} {seconds[phase]:.1f} s {peaks[phase]} MB" for phase in seconds)
    print(f"{view}, to step {steps}: {phases}", file=sys.stderr)
    return cost.seconds, max(peaks.values())


def reading_seconds(case):
    """Of one step of `Q` from every piece, with no parsing, on one core."""
    started = time.perf_counter()
    for path in case.glob("processor*/1/Q"):
        np.fromfile(path, np.uint8)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=VIEWS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    args = parser.parse_args()
    print("| View | Cells | First step, s | Each further step, s | Largest task, MB |")
    print("|---|---|---|---|---|")
    for size in args.sizes:
        sides.warm(case := tiled(SIZES[size]))
        for view in args.views:
            first, peak = run(case, view, 1)
            more, later = run(case, view, STEPS) if view != "q-iso" else (np.nan, 0)
            row = f"{first:.1f} | {more / (STEPS - 1):.2f} | {max(peak, later)}"
            print(f"| {view} | {size} | {row} |", flush=True)
        reading = sorted(reading_seconds(case) for _ in range(3))[1]
        print(f"\nReading Q from all pieces of {size} takes {reading:.2f} s.\n")


if __name__ == "__main__":
    main()
