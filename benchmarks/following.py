"""Following a solver: a real one that purges, the wait for a frame, and a very long run.

python -m benchmarks.following solver [WRITE_INTERVAL]    # needs OpenFOAM
python -m benchmarks.following wait CASE
python -m benchmarks.following steps
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchmarks import sides
from benchmarks.synthetic import write_cube
from tests.support.campaigns import EXAMPLES, events, write_campaign
from tests.support.minislurm import MiniSlurm, wait_for
from tests.support.solver import Solver
from vizdask.planning.following.watch import CaseWatch

FOLDER, CAMPAIGN = sides.WORK / "following", EXAMPLES / "follow.yaml"
STEPS = 5000


def pillar(name, interval, keeps):
    case = FOLDER / name / "pillar"  # its name is in the frames
    subprocess.run([EXAMPLES / "make-case", case, "SOLVE=no"], check=True)
    with (case / "system/controlDict").open("a") as control:
        control.write(f"writeInterval {interval}; purgeWrite {keeps};\n")
    return case


def solve(case):
    started = time.monotonic()
    subprocess.run(["pimpleFoam", "-case", case], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def frames(out):
    return {file.relative_to(out): file.read_bytes() for file in out.glob("mid/*/*.png")}


def real_solver(interval="2"):
    def run(case, out, *options):
        command = ["run", CAMPAIGN, "--case", case, "--output", out, "--partition=local", *options]
        return subprocess.Popen([*sides.VIZDASK, *command], stdout=subprocess.DEVNULL)

    def judge(where, status, out):
        found = frames(out)
        same = sum(found.get(name) == frame for name, frame in expected.items())
        print(f"{where}: status {status}; {same} of {len(expected)} frames are the same")
        return not status and found == expected

    seconds = solve(whole := pillar("whole", interval, 0))
    assert run(whole, FOLDER / "whole-out").wait() == 0
    expected = frames(FOLDER / "whole-out")
    print(f"Alone, the solver writes a step every {seconds * float(interval) / 66:.2f} s.")

    follower = run(case := pillar("local", interval, 5), FOLDER / "out", "--follow")
    wait_for(lambda: events(FOLDER, "job_started"))
    solve(case)
    is_sound = judge("This machine", follower.wait(), FOLDER / "out")

    shutil.copy(CAMPAIGN, FOLDER)
    case, script = pillar("slurm", interval, 5), EXAMPLES / "solve-and-follow"
    with MiniSlurm() as slurm:
        path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = [script, FOLDER / CAMPAIGN.name, case, "cpu", "od_b6000", "--interface=lo"]
        done = subprocess.run(command, env=os.environ | slurm.environment | path)
    return (
        judge("Slurm", done.returncode, FOLDER / "vizdask-out/followed/slurm/pillar") and is_sound
    )


def wait_for_frames(source):
    """Five 1080p frames of each step, which comes every 4 s."""
    solution = sides.link_steps(Path(source).absolute(), 24)
    solver, out = Solver(solution, FOLDER / "case").set_up(end=24), FOLDER / "out"
    command = [*sides.ours(solver.case, out, formats=["png", "mp4"]), "--follow"]
    follower, waits = subprocess.Popen(command, stdout=subprocess.DEVNULL), []
    for step in range(1, 25):
        time.sleep(4)
        solver.write(step)
        written = time.time()
        files = [out / f"slice/{name}/{step - 1:06d}.png" for name in sides.RANGES]
        wait_for(lambda files=files: all(map(Path.exists, files)))
        waits.append(max(file.stat().st_ctime for file in files) - written)
    first, *later = waits
    print(f"From a step's last byte to its last frame: {first:.2f} s for the first step,")
    print(f"then {statistics.median(later):.2f} s (at most {max(later):.2f} s)")
    return follower.wait() == 0


def long_run(template, keeps):
    """The solver writes up to 25 steps a second, and never gets 40 steps ahead of the frames."""
    folder = FOLDER / f"keeps-{keeps}"
    solver = Solver(template, folder / "case", keeps).set_up(end=STEPS)
    keys = {"variables": {"p": {"range": [0, 1]}}, "views": {"cut": {"slice": {"z": 0.4}}}}
    write_campaign(folder, case="case", formats=["png", "mp4"], **keys)
    command = [*sides.VIZDASK, "run", folder, "--follow", "--partition=local"]
    driver, marks = psutil.Popen(command, stdout=subprocess.DEVNULL), []
    for step in range(1, STEPS):
        solver.write(step)
        time.sleep(0.04)
        if step > 40:
            wait_for((folder / f"out/cut/p/{step - 41:06d}.png").exists)
        if step % 1000 == 999:
            watch = CaseWatch(solver.case, ())
            while watch.look() or watch.is_being_written or time.monotonic() < watch.active_at + 2:
                time.sleep(0.1)
            started = time.process_time()
            for _ in range(200):
                watch.look()
            look = (time.process_time() - started) / 200
            marks.append((driver.memory_info().rss >> 20, sum(driver.cpu_times()[:2]), look))
    solver.write(STEPS)
    sizes, seconds, looks = zip(*marks, strict=True)
    each = [b - a for a, b in zip((0, *seconds), seconds, strict=False)]
    print(f"The case keeps {keeps} steps. After 1,000, 2,000 … {STEPS:,}:")
    print(f"  the driver's MB: {', '.join(map(str, sizes))}")
    print(f"  its CPU for a step, ms: {', '.join(f'{ms:.1f}' for ms in each)}")
    print(f"  a look, ms: {', '.join(f'{1e3 * look:.2f}' for look in looks)}", flush=True)
    return driver.wait() == 0 and len(list(folder.glob("out/cut/p/*.png"))) == STEPS


def many_steps():
    template = sides.link_steps(write_cube(FOLDER / "template", 4), STEPS)
    return long_run(template, 100) and long_run(template, STEPS)


if __name__ == "__main__":
    parts = {"solver": real_solver, "wait": wait_for_frames, "steps": many_steps}
    if not sys.argv[1:] or sys.argv[1] not in parts:
        sys.exit(__doc__)
    shutil.rmtree(FOLDER, ignore_errors=True)
    sys.exit(not parts[sys.argv[1]](*sys.argv[2:]))
