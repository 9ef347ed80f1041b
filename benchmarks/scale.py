"""Each kind of shape on 30 and on 300 million cells, with default settings.

python -m benchmarks.scale     # writes 4 GB once
"""

import argparse
import sys
import timeit
from collections import Counter
from functools import partial

import numpy as np

from benchmarks import sides
from benchmarks.tiled import SIDE, STEPS, tiled
from vizdask.mesh.piece import CellSelection
from vizdask.sources import open_case

OUT = sides.WORK / "out"
SIZES = {"30M": (5, 5, 4), "300M": (10, 10, 10)}
VIEWS = {
    "slice": {"slice": {"z": 0.43}},
    "wall": {"surface": "wallZ0"},
    "iso": {"iso": {"Q": 0.5}},
    "q-slice": {"slice": {"z": 0.43}, "variables": "q"},
    "q-iso": {"iso": {"q": -17}},  # in every piece, so it gets one step only
    "lines": {"streamlines": "U", "seeds": {"from": [0.1] * 3, "to": [0.9] * 3, "count": 40}},
    "arrows": {"slice": {"z": 0.43}, "arrows": "U"},
    "volume": {"volume": {}},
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


def read_bytes(case):
    """One step of `Q`. Its files are links to two, which stay in the processor's cache."""
    for path in case.glob("processor*/1/Q"):
        np.fromfile(path, np.uint8)


def read_values(case):
    source, none = open_case(case, ()), np.empty(0, int)
    reader, cells = source.reader(step := source.steps()[0]), np.arange(SIDE**3)
    for piece in range(reader.piece_count):
        reader.read("Q", step, CellSelection(piece, len(cells), (), cells, none, none, none))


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
        for read in (read_bytes, read_values):
            seconds = sorted(timeit.repeat(partial(read, case), number=1, repeat=3))[1]
            print(f"{size}, {read.__name__} of Q on one core: {seconds:.2f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
