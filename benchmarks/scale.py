"""A slice, a wall and an iso-surface on 30 and on 300 million cells, with default settings.

python -m benchmarks.scale     # writes 4 GB once
"""

import argparse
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
}


def run(case, view, steps):
    keys = {"formats": ["mp4"], "annotations": True, "variables": ["U"], "times": {"to": steps}}
    command = sides.ours(case, OUT, views={view: VIEWS[view]}, **keys)
    cost = sides.time_side([command], OUT, 1, "*.mp4")
    seconds, peaks = Counter(), Counter()
    for attempt in sides.attempts(OUT):
        seconds[attempt["phase"]] += attempt["seconds"]
        peaks[attempt["phase"]] = max(peaks[attempt["phase"]], attempt["resident_bytes"] >> 20)
    phases = ", ".join(f"{phase} {seconds[phase]:.1f} s {peaks[phase]} MB" for phase in seconds)
    return cost.seconds, max(peaks.values()), phases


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
    print("| View | Cells | Seconds, 1 step | Largest task, MB | Each further step, s | Tasks |")
    print("|---|---|---|---|---|---|")
    for size in args.sizes:
        sides.warm(case := tiled(SIZES[size]))
        for view in args.views:
            (one, peak, _), (many, later, phases) = (run(case, view, n) for n in (1, STEPS))
            each = (many - one) / (STEPS - 1)
            row = f"{one:.1f} | {max(peak, later)} | {each:.2f} | {phases}"
            print(f"| {view} | {size} | {row} |", flush=True)
        reading = sorted(reading_seconds(case) for _ in range(3))[1]
        print(f"\nReading Q from all pieces of {size} takes {reading:.2f} s.\n")


if __name__ == "__main__":
    main()
