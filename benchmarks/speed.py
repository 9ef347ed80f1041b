"""Whole-process time and peak memory of vizdask and its peers, side by side.

  xvfb-run -a -s '-screen 0 1920x1080x24 -noreset' python -m benchmarks.speed CASE OTHER

OTHER is a case on another mesh, for deltas. Every side gets all cores: its processes are started
together and the clock stops with the last.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import sides
from benchmarks.sides import CORES, RANGES, Cost, link_steps
from vizdask.outputs.video import X264_OPTIONS

OUT = sides.WORK / "out"
PARTS = [f"{index}/{CORES}" for index in range(CORES)]
STEPS = 120


def tuned(case, names, frames, *options):
    options = ("--vars", ",".join(names), "--tuned", *options)
    commands = [sides.paraview(case, OUT, *options, "--part", part) for part in PARTS]
    return sides.time_side(commands, OUT, frames)


def ours(case, frames, pattern="*.png", **keys):
    return sides.time_side([sides.ours(case, OUT, **keys)], OUT, frames, pattern)


def in_turn(our_side, peer):
    """The machine's speed drifts, so two of our runs come before the peer's and two after it."""
    costs, theirs = [our_side(), our_side()], peer()
    costs += [our_side(), our_side()]
    return Cost(median(cost.seconds for cost in costs), *max(costs)[1:]), theirs


def deltas(names):
    quarter = {name: (RANGES[name][1] - RANGES[name][0]) / 4 for name in names}
    return {f"d{name}": {"delta": name, "range": [-end, end]} for name, end in quarter.items()}


def slices(source, _):
    case, frames = link_steps(source, STEPS), STEPS * len(RANGES)
    png = in_turn(lambda: ours(case, frames), lambda: tuned(case, RANGES, frames))
    yield "Slices, PNG", "tuned pvbatch", *png


def movies(source, _):
    case = link_steps(source, STEPS)

    def peer():
        drawn = tuned(case, RANGES, STEPS * len(RANGES))
        return drawn._replace(seconds=drawn.seconds + ffmpeg_seconds())

    mp4 = in_turn(lambda: ours(case, len(RANGES), "*.mp4", formats=["mp4"]), peer)
    yield "Slices, MP4", "tuned pvbatch and ffmpeg", *mp4


def other_peers(source, _):
    case, frames = link_steps(source, STEPS), STEPS * len(RANGES)
    peers = {"one pvbatch per variable": [sides.paraview(case, OUT, "--vars", n) for n in RANGES]}
    if importlib.util.find_spec("pyvista"):
        peers["tuned PyVista"] = [sides.pyvista(case, OUT, part) for part in PARTS]
    for name, commands in peers.items():
        peer = partial(sides.time_side, commands, OUT, frames)
        yield "Slices, PNG", name, *in_turn(lambda: ours(case, frames), peer)


def ffmpeg_seconds():
    """For the frames in OUT, with our encoder's settings."""
    options = [word for key, value in X264_OPTIONS.items() for word in (f"-{key}", value)]

    def encode(name):
        source = ["-loglevel", "error", "-i", OUT / f"{name}_%06d.png"]
        target = ["-c:v", "libx264", *options, "-pix_fmt", "yuv420p", OUT / f"{name}.mp4"]
        subprocess.run([os.environ.get("FFMPEG", "ffmpeg"), *source, *target], check=True)

    started = time.perf_counter()
    with ThreadPoolExecutor(len(RANGES)) as pool:
        list(pool.map(encode, RANGES))
    return time.perf_counter() - started


def delta(source, other):
    case, baseline = link_steps(source, STEPS), link_steps(other, STEPS, "other")
    names = ("p", "U", "nut")
    frames = STEPS * len(names)
    our_side = partial(ours, case, frames, baseline=baseline, variables=deltas(names))
    peer = partial(tuned, case, names, frames, "--baseline", baseline)
    yield "Deltas", "tuned pvbatch", *in_turn(our_side, peer)


def lic(source, _):
    case, names = link_steps(source, 12), ("p", "U")
    variables = {
        f"{name}_lic": {"lic": "U", "color": name, "range": RANGES[name]} for name in names
    }
    our_side = partial(ours, case, 24, variables=variables)
    yield "LIC", "tuned pvbatch", *in_turn(our_side, partial(tuned, case, names, 24, "--lic"))


def iso(source, _):
    case = link_steps(source, 64)
    our_side = partial(ours, case, 64, view="iso", variables={"U": {"range": RANGES["U"]}})
    peer = partial(tuned, case, ["U"], 64, "--view", "iso")
    yield "Iso-surface", "tuned pvbatch", *in_turn(our_side, peer)


def scene(source, _):
    case = link_steps(source, 64)
    variables = {name: {"range": RANGES[name]} for name in ("p", "U")}
    variables["q"] = {"expr": "qcriterion(U)"}
    our_side = partial(ours, case, 64, view="scene", variables=variables)
    commands = [sides.paraview(case, OUT, "--part", part, script="pv_scene.py") for part in PARTS]
    yield "Scene", "tuned pvbatch", *in_turn(our_side, partial(sides.time_side, commands, OUT, 64))


def campaign(source, other):
    """The peer's time is worked out from two steps of one variable of each kind."""
    steps, views = 32, "slice,side,cross"
    terms = [*RANGES, *(f"{name}.{axis}" for name in ("U", "vorticity") for axis in "xyz")]
    base = [*terms, *(f"({term}) * p" for term in terms), "2 * p", "p + Q"]
    variables = {f"b{n}": {"expr": term, "range": [-1, 1.6]} for n, term in enumerate(base)}
    variables |= {f"l{n}": {"lic": "U", "color": f"b{n}", "range": [-1, 1.6]} for n in range(6)}
    for n, term in enumerate(("p", "nut", "U", "U.x", "U.y", "U.z")):
        variables[f"d{n}"] = {"delta": f"b{base.index(term)}", "range": [-0.4, 0.4]}
    case, baseline = link_steps(source, steps), link_steps(other, steps, "other")
    command = sides.ours(case, OUT, view=views, baseline=baseline, variables=variables)
    cost = sides.time_side([command], OUT, 3 * steps * len(variables))

    case, baseline = link_steps(source, 2), link_steps(other, 2, "other")
    seconds, peak = 0, 0
    for count, options in ((24, ()), (6, ("--lic",)), (6, ("--baseline", baseline))):
        options = ("--vars", "p", "--view", views, *options)
        commands = [sides.paraview(case, OUT / str(n), *options) for n in range(CORES)]
        sample = sides.time_side(commands, OUT, 6 * CORES)
        ends = sorted(path.stat().st_mtime for path in OUT.glob("0/*.png"))
        seconds += count / CORES * (sample.seconds + (steps - 2) * (ends[5] - ends[2]))
        peak = max(peak, sample.peak_mb)
    yield "Campaign", "one pvbatch per variable", cost, Cost(seconds, seconds * CORES, peak)


CONTESTS = {
    contest.__name__: contest
    for contest in (slices, movies, delta, lic, iso, scene, other_peers, campaign)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("case", "other"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", choices=CONTESTS, default=CONTESTS)
    args = parser.parse_args()
    print("| Work | Seconds | MB | Peer | Its seconds | Its MB | Faster by |")
    print("|---|---|---|---|---|---|---|")
    for name in args.only:
        for work, peer, cost, theirs in CONTESTS[name](args.case, args.other):
            both = [f"{side.seconds:.1f} | {side.peak_mb}" for side in (cost, theirs)]
            ratio = theirs.seconds / cost.seconds
            print(f"| {work} | {both[0]} | {peer} | {both[1]} | {ratio:.1f}× |", flush=True)
    shutil.rmtree(OUT)


if __name__ == "__main__":
    main()
