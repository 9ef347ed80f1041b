"""Where the time of the slice benchmark goes: waits, the floor, serial parts and monitoring.

python -m benchmarks.anatomy CASE      # needs py-spy
"""

import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import sides
from vizdask.outputs.png import encode_png
from vizdask.store.event_log import read_lines

OUT, STEPS, RATE = sides.WORK / "out", 120, 200
FRAMES = STEPS * len(sides.RANGES)
MONITORING = re.compile(
    r"vizdask/(reporting/|store/event_log|execution/heartbeat|clusters/worker/meters)"
)


def seconds(command):
    def once():
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    return sorted(once() for _ in range(3))[1]


def waits(command):
    print(f"--help: {seconds([*sides.VIZDASK, '--help']):.2f} s")
    print(f"plan: {seconds(['plan' if word == 'run' else word for word in command]):.2f} s")
    print(f"A rerun with nothing to do: {seconds(command):.2f} s")
    out = sides.WORK / "example"
    example = [*sides.VIZDASK, "run", sides.HERE.parent / "examples", "--output", out]
    for _ in range(2):  # the first may compile kernels
        shutil.rmtree(out, ignore_errors=True)
        started = time.time()
        subprocess.run([*example, "--partition=local"], check=True, stdout=subprocess.DEVNULL)
    events = read_lines(out / ".vizdask/events.jsonl")
    first = next(e for e in events if e["event"] == "task_done" and e["phase"] == "draw")
    print(f"The example's first 12 frames: {first['time'] - started:.1f} s")


def floor(case):
    """Reading each field file in blocks, and compressing and writing each frame. Nothing else."""
    buffer, spent = bytearray(2 * 2**20), 0.0
    for name in sides.RANGES:
        for step in range(12):
            frame = np.array(Image.open(OUT / f"slice/{name}/{step:06d}.png").convert("RGBA"))
            encode_png(frame)
            started = time.process_time()
            with (case / str(step + 1) / name).open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass
            (sides.WORK / "floor").write_bytes(encode_png(frame))
            spent += time.process_time() - started
    return spent * STEPS / 12 / sides.CORES


def samples(command, *options):
    """Seconds by stack, of all threads that were on a core."""
    shutil.rmtree(OUT)
    spy = [Path(sys.executable).with_name("py-spy"), "record", "-s", "--nonblocking", "-fraw"]
    spy += [f"-r{RATE}", "-o", file := sides.WORK / "stacks", *options, "--"]
    subprocess.run([*spy, *command], stdout=subprocess.DEVNULL, check=False)
    lines = (line.rpartition(" ") for line in file.read_text().splitlines())
    return Counter({stack: int(count) / RATE for stack, _, count in lines})


def part(stacks, pattern):
    """Without imports and the loading of kernels, which a process does once."""
    wanted = (s for s in stacks if re.search(pattern, s))
    return sum(stacks[s] for s in wanted if "_find_and_load" not in s and "compile_once" not in s)


def shares(command):
    every, locked = samples(command), samples(command, "--gil")
    print(f"Monitoring: {part(every, MONITORING) / every.total():.1%} of the samples")
    for task in ("extract", "draw"):
        held, whole = (part(stacks, rf"tasks/\w+/{task}.py") for stacks in (locked, every))
        print(f"Holding Python's lock: {held / whole:.1%} of {task}")


def main(source):
    case = sides.link_steps(source, STEPS)
    command = sides.ours(case, OUT)
    whole = sides.time_side([command], OUT, FRAMES).seconds
    least = floor(case)
    print(f"The run: {whole:.1f} s, {whole / least:.1f}× the floor of {least:.1f} s")
    waits(command)
    shares(command)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
