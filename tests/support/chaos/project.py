"""The solution, the two campaigns and the site."""

import numpy as np

from tests.support import foam, standins
from tests.support.campaigns import several, write_campaign, write_probes, write_yaml

PARTITIONS = ("od_b6000", "od_h200")
FRAME = "out/cut/p/{:06d}.png"

# Every step differs plainly from its neighbours, and p keeps widening its automatic range.
_FIELDS = {
    "p": lambda x, y, z, t: (1 + t / 9) * np.sin(5 * x + t) + y,
    "U": lambda x, y, z, t: (np.cos(4 * y - t), np.sin(3 * x + t / 2), z),
    "r": lambda x, y, z, t: np.hypot(np.hypot(x - 0.5 - np.sin(t) / 9, y - 0.5), z - 0.45),
}
_VARIABLES = {
    "p": {},
    "U": {"range": [0, 2]},
    "spin": {"expr": "curl(U).z", "range": [-7, 7]},
    "flow": {"lic": "U", "range": [0, 2]},
    "dp": {"delta": "p", "range": [-9, 9]},
}
_LAYERS = [{"surface": "zmin", "color": "p"}, {"iso": {"r": 0.25}, "color": "U", "opacity": 0.6}]
_VIEWS = {
    "cut": {"slice": {"z": 0.4}, "variables": ["p", "spin", "flow", "dp"]},
    "ball": {"iso": {"r": 0.3}, "variables": ["U"]},
    "both": {"layers": _LAYERS},
    "taps": {"probes": {"near": [0.2, 0.3, 0.4], "far": [0.8, 0.6, 0.5]}, "variables": ["p"]},
}
_KEYS = {"case": "case", "baseline": "baseline", "size": [96, 64], "timeout": "20s"}
_KEYS |= {"formats": ["png", "npy", "mp4"]}
_STAGES = {"base": {"memory": "700MB", "threads": 2}, "heavy": {"memory": "1200MB", "threads": 2}}


def write_solution(path, steps):
    times = map(str, range(1, steps + 1))
    return foam.write_case(path, foam.hexes(6), _FIELDS, times, lambda centre: centre[0] > 0.5)


def write_baseline(folder):
    """One step, on another mesh."""
    foam.write_case(folder / "baseline", foam.hexes(5), _FIELDS, ["1"])


def write_first_campaign(folder):
    write_campaign(folder, variables=_VARIABLES, views=_VIEWS, **_KEYS)


def write_second_campaign(folder, probes, faults=()):
    """New formulas, a colour map and a camera, and commands that bring `faults` on themselves."""
    variables = _VARIABLES | {
        "U": _VARIABLES["U"] | {"cmap": "magma"},
        "Cp": {"expr": "2 * p - 1"},
        "Q": {"expr": "qcriterion(U)"},
        "pMean": {"mean": "p"},
    }
    views = _VIEWS | {
        "cut": _VIEWS["cut"] | {"variables": ["p", "spin", "flow", "dp", "Cp", "Q", "pMean"]},
        "both": _VIEWS["both"] | {"camera": {"position": [3, -2, 2], "target": [0.5, 0.5, 0.4]}},
        "taps": _VIEWS["taps"] | {"variables": ["p", "Cp"]},
    }
    orders = several("b", probes) | {f"b{n}": {"faults": [f]} for n, f in enumerate(faults)}
    write_probes(folder, orders, variables=variables, views=views, **_KEYS)


def write_profiles(folder):
    """Nodes of 2 GB, so that real memory can pass a share."""
    setup = standins.failing_once_for_each(f"{folder}/marks/die_at_start*", "a module is missing")
    for name, threads in zip(PARTITIONS, (2, 1), strict=True):
        profile = {
            "node": {"cpus": 96, "threads_per_core": threads, "memory": "2GB"},
            "stages": _STAGES,
            "max_nodes": 1,
            "setup": setup,
            "patience": "10s",
            "scratch": folder / "scratch",
        }
        write_yaml(folder / f"profiles/{name}.yaml", profile)
    local = {"scheduler": "local", "stages": {"base": _STAGES["base"] | {"threads": 1}}}
    write_yaml(folder / "profiles/local.yaml", local)
