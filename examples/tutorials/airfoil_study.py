"""A polar, Cp sections and delta pictures of an airfoil at several angles of attack.

make-airfoils runs && python airfoil_study.py runs study
"""

import csv
import math
import sys
from pathlib import Path

import vizdask

runs, output = map(Path, sys.argv[1:])
angles = dict(sorted((float(run.name[3:]), run) for run in runs.glob("aoa*")))
cases = {
    run.name: {"case": run, "constants": {"alpha": math.radians(angle)}}
    for angle, run in angles.items()
}

result = vizdask.run(
    {
        "cases": cases,
        "baseline": angles[0],
        "times": "last",  # each run stopped at another iteration
        "formats": ["png"],
        "constants": {"q": 26**2 / 2, "area": 35.05 * 0.05},
        "variables": {
            "Cp": {"expr": "p / q", "invert": True},
            "dCp": {"delta": "Cp", "range": [-1, 1]},
            "load": {"expr": "(p * normal - wallShearStress) / (q * area)"},
            "Cl": {"expr": "dot(load, vector(-sin(alpha), cos(alpha), 0))"},
            "Cd": {"expr": "dot(load, vector(cos(alpha), sin(alpha), 0))"},
        },
        "views": {
            "polar": {"integral": {"surface": "walls"}, "variables": ["Cl", "Cd"]},
            "section": {"section": {"surface": "walls", "z": 0.025}, "variables": ["Cp"]},
            "field": {
                "slice": {"z": 0.025},
                "region": {"x": [-40, 50], "y": [-25, 25]},
                "variables": ["dCp"],
            },
        },
    },
    output=output,
)
if result.state != "done":
    sys.exit("\n".join(result.failures))


def by_case(variable):
    with (output / f"polar/{variable}.csv").open() as file:
        return {row["case"]: float(row["value"]) for row in csv.DictReader(file)}


lift, drag = by_case("Cl"), by_case("Cd")
rows = [f"{angle:g},{lift[run.name]:.4f},{drag[run.name]:.5f}" for angle, run in angles.items()]
(output / "polar.csv").write_text("\n".join(["alpha,Cl,Cd", *rows, ""]))
print((output / "polar.csv").read_text())
