"""Whole-process time of vizdask and its peers: 5 variables × 120 steps, one slice, 1080p PNG.

  xvfb-run -a -s '-screen 0 1920x1080x24 -noreset' python -m benchmarks.speed CASE

Every side gets all cores: its processes are started together and the clock stops with the last.
"""

import argparse
import importlib.util
import shutil
from pathlib import Path

from benchmarks import sides
from vizdask.cases import open_case


def link_steps(source, count):
    """A case with `count` steps that reuse the source's. No side looks at where a link leads."""
    case = sides.WORK / "linked"
    shutil.rmtree(case, ignore_errors=True)
    case.mkdir(parents=True)
    (case / "case.foam").touch()
    for name in ("constant", "system"):
        (case / name).symlink_to(source / name)
    steps = open_case(source).steps()
    for index in range(count):
        (case / str(index + 1)).symlink_to(source / steps[index % len(steps)].name)
    sides.warm(source)
    return case


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=lambda text: Path(text).resolve())
    parser.add_argument("--steps", type=int, default=120)
    parser.add_argument("--only-ours", action="store_true")
    args = parser.parse_args()
    case, out = link_steps(args.case, args.steps), sides.WORK / "out"
    frames, names = args.steps * len(sides.RANGES), ",".join(sides.RANGES)
    parts = [f"{index}/{sides.CORES}" for index in range(sides.CORES)]
    cache = {"NUMBA_CACHE_DIR": str(sides.WORK / "kernels")}
    shutil.rmtree(cache["NUMBA_CACHE_DIR"], ignore_errors=True)

    first = sides.time_side([sides.ours(case, out)], out, frames, **cache)
    repeats = sorted(
        sides.time_side([sides.ours(case, out)], out, frames, **cache) for _ in range(3)
    )
    rows = {"vizdask (median of 3)": repeats[1], "vizdask, compiling its kernels": first}
    peers = {
        "pvbatch, one per variable": [sides.paraview(case, out, "--vars", n) for n in sides.RANGES],
        "pvbatch, tuned": [
            sides.paraview(case, out, "--vars", names, "--tuned", "--part", p) for p in parts
        ],
    }
    if importlib.util.find_spec("pyvista"):
        peers["PyVista, tuned"] = [sides.pyvista(case, out, part) for part in parts]
    for name, commands in {} if args.only_ours else peers.items():
        rows[name] = sides.time_side(commands, out, frames)
    shutil.rmtree(out)

    print(f"{open_case(case).cell_counts()[0]:,} cells, {frames} frames, {sides.CORES} cores\n")
    print("| Side | Seconds | CPU seconds | Largest process, MB | Against vizdask |")
    print("|---|---|---|---|---|")
    for name, (seconds, cpu, peak) in rows.items():
        ratio = seconds / repeats[1][0]
        print(f"| {name} | {seconds:.1f} | {cpu:.0f} | {peak} | {ratio:.1f}× |")


if __name__ == "__main__":
    main()
