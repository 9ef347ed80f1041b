"""`memory: auto` before any measurement, against the peak that the guard then measures.

python -m benchmarks.memory [--threads N]     # writes 4 GB of synthetic cases once
"""

import argparse
import json
import shutil

import vizdask
from benchmarks.sides import WORK
from benchmarks.synthetic import cube
from tests.support.campaigns import succeed, write_yaml

CASES = {"1M": (100, 1), "10M": (216, 1), "10M in 64 pieces": (216, 64)}
SLICE = {"slice": {"y": 0.43}}
LAYERS = [
    {"surface": ["?min"]},
    {"iso": {"p": 0.3}, "opacity": 0.5},
    {"streamlines": "U", "seeds": {"from": [0.1] * 3, "to": [0.9] * 3}},
]
KINDS = {
    "slice": ({"expr": "U"}, SLICE),
    "surface": ({"expr": "U"}, {"surface": ["?min"]}),
    "iso-surface": ({"expr": "U"}, {"iso": {"p": 0.3}}),
    "LIC": ({"lic": "U"}, SLICE),
    "delta": ({"delta": "U"}, SLICE),
    "scene": ({"expr": "U"}, {"layers": LAYERS, "floor": True}),
    "volume": ({"expr": "U"}, {"volume": {}}),
}


def measure(case, variable, view, threads):
    folder = WORK / "memory"
    shutil.rmtree(folder, ignore_errors=True)
    stages = {stage: {"cores": threads} for stage in ("base", "heavy")}
    profile = {"scheduler": "local", "node": {"cpus": threads, "memory": "16GB"}, "stages": stages}
    write_yaml(folder / "one.yaml", profile)
    campaign = {"case": case, "baseline": case, "variables": {"v": variable}, "views": {"v": view}}
    write_yaml(folder / "vizdask.yaml", campaign)
    (pool,) = vizdask.plan(folder, partition="one", profiles=folder)["pools"]
    succeed("run", folder, "--partition", "one", "--profiles", folder, timeout=1200)
    (peak,) = json.loads((folder / "vizdask-out/run.json").read_text())["peak_bytes"].values()
    return pool["memory_gb"] * 1024, peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1, choices=range(1, 5))
    threads = parser.parse_args().threads
    print(f"| Estimate / peak, MB | {' | '.join(KINDS)} |\n|---|{'---|' * len(KINDS)}")
    for name, (side, pieces) in CASES.items():
        case = cube(side, pieces)
        pairs = (measure(case, *kind, threads) for kind in KINDS.values())
        cells = (f"{model:.0f} / {peak:.0f} = {model / peak:.2f}" for model, peak in pairs)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
