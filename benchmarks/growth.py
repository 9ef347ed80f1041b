"""Time and memory against cells, steps, variables and workers, as a picture and a table.

python -m benchmarks.growth CASE
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import sides
from benchmarks.synthetic import cube

OUT = sides.WORK / "out"
PICTURE = sides.HERE.parent / "docs/pictures/growth.png"


def slices(source, steps, variables=5, workers=sides.CORES, threads=1):
    ranges = list(sides.RANGES.items())[:variables]
    keys = {"variables": {name: {"range": limits} for name, limits in ranges}}
    command = sides.ours(sides.link_steps(source, steps), OUT, **keys)
    command = sides.on_cores(workers * threads, [*command, *sides.sized(workers, threads)])
    return sides.time_side([command], OUT, steps * variables)


def cells(side):
    sides.warm(case := cube(side, min(side, 64)))
    return sides.time_side([sides.ours(case, OUT, sides.CUBE)], OUT, 8)


def frames_per_second():
    """Of the last run, from its first finished drawing task to the end."""
    draws = [attempt for attempt in sides.attempts(OUT) if attempt["phase"] == "draw"]
    start = min(attempt["ended"] for attempt in draws)

    def frames_since(attempt):
        return attempt["frames"] * min((attempt["ended"] - start) / attempt["seconds"], 1)

    return sum(map(frames_since, draws)) / (max(attempt["ended"] for attempt in draws) - start)


def speed_ups(source):
    """The shapes take turns, so that a slow spell of the machine meets them all."""
    rates = {(1, 1): [], (2, 1): [], (1, 2): []}
    for _ in range(3):
        for (workers, threads), found in rates.items():
            slices(source, 64, 5, workers, threads)
            found.append(frames_per_second())
    for (workers, threads), found in rates.items():
        rate, alone = sorted(found)[1], sorted(rates[1, 1])[1]
        print(
            f"{workers} worker(s) of {threads} thread(s): {rate:.0f} frames/s, {rate / alone:.2f}×"
        )


def main(source):
    speed_ups(source)
    counts = range(1, sides.CORES + 1)
    series = {
        "million cells (cube, 8 frames)": {n**3 / 1e6: cells(n) for n in (46, 100, 216)},
        "steps (5 variables)": {n: slices(source, n) for n in (15, 60, 240)},
        "variables (120 steps)": {n: slices(source, 120, n) for n in (1, 3, 5)},
        "workers, strong (640 frames)": {n: slices(source, 128, workers=n) for n in counts},
        "workers, weak (320 frames each)": {n: slices(source, 64 * n, workers=n) for n in counts},
    }
    figure = Figure((13, 4.6), layout="constrained")
    columns = figure.subplots(2, len(series), sharex="col", sharey="row").T
    for (name, costs), (above, below) in zip(series.items(), columns, strict=True):
        print(name, {x: (round(cost.seconds, 1), cost.peak_mb) for x, cost in costs.items()})
        above.plot(list(costs), [cost.seconds for cost in costs.values()], "o-")
        below.plot(list(costs), [cost.peak_mb for cost in costs.values()], "o-", color="C1")
        below.set(xlabel=name, xscale="log" if "cells" in name else "linear")
        below.set_xticks(list(costs), [f"{x:.1f}".removesuffix(".0") for x in costs])
        for axes in (above, below):
            axes.grid(alpha=0.3)
    for axes, label in zip(columns[0], ("seconds", "largest process, MB"), strict=True):
        axes.set(ylabel=label, ylim=(0, 1.1 * axes.get_ylim()[1]))
    figure.savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
