"""Iso-surfaces and LIC on this machine's GPU beside its CPU, with few workers and with many.

python -m benchmarks.gpu
"""

import statistics

from benchmarks import sides
from benchmarks.synthetic import cube
from vizdask.store.event_log import read_lines

OUT, STEPS = sides.WORK / "out", 32
KINDS = {
    "Iso-surface": ("iso", lambda n: {"expr": f"{n} * U.x", "range": [-n, n]}),
    "LIC": ("slice", lambda n: {"lic": "U", "range": [0, n]}),
}


def draws(case, kind, workers, threads, **environment):
    """Frames per second of all workers together, in their tasks of drawing; and those tasks."""
    view, variable = KINDS[kind]
    count = max(workers, threads // 4)
    variables = {f"v{n}": variable(n + 1) | {"stage": "base"} for n in range(count)}
    command = sides.ours(case, OUT, sides.CUBE, view, variables=variables)
    sides.time_side([command + sides.sized(workers, threads, 1)], OUT, STEPS * count, **environment)
    events = read_lines(OUT / ".vizdask/events.jsonl")
    attempts = [e for e in events if e["event"] == "attempt_ended" and e["phase"] == "draw"]
    assert len(attempts) == count, "a task was tried again"
    return workers * STEPS / statistics.mean(a["seconds"] for a in attempts), attempts


def main():
    case, cores = sides.link_steps(cube(100, 1), STEPS), sides.CORES
    print("| Frames a second | Workers × threads | CPU | GPU | Task, MB | GPU in all, MB |")
    print("|---|---|---|---|---|---|")
    for kind in KINDS:
        draws(case, kind, 1, cores)  # compiles the kernels
        draws(case, kind, 1, cores, CUDA_VISIBLE_DEVICES="")
        for workers, threads in ((1, 1), (1, cores), (4, max(cores // 4, 1)), (cores, 1)):
            on_cpu, _ = draws(case, kind, workers, threads, CUDA_VISIBLE_DEVICES="")
            on_gpu, attempts = draws(case, kind, workers, threads)
            assert all("NVIDIA" in attempt["renderer"] for attempt in attempts), "no GPU drew"
            held = max(attempt["resident_bytes"] for attempt in attempts) >> 20
            there = max(attempt["gpu_readings"]["memory_used"] for attempt in attempts) >> 20
            figures = f"{on_cpu:.1f} | {on_gpu:.1f} | {held} | {there}"
            print(f"| {kind} | {workers} × {threads} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
