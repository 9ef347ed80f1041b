"""Our forces, fluxes, probes and lines against OpenFOAM's function objects, at a case's last step.

python -m benchmarks.openfoam_numbers CASE WALL OUTLET X0,Y0,Z0 X1,Y1,Z1

The case is an incompressible one that is not decomposed, and the points are the ends of a line.
A copy is compared as it is, and again in four ranks. OpenFOAM (v2412) must be on the PATH.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import vizdask
from benchmarks.sides import WORK

DENSITY, POINTS = 1.2, 97
SCHEMES = {"cell": "flat", "cellPoint": "cellPoint"}
HEADER = "FoamFile { version 2.0; format ascii; class dictionary; object dict; }\n"


def run_function_objects(case, wall, outlet, points):
    cloud = " ".join(f"({x!r} {y!r} {z!r})" for x, y, z in points.tolist())
    sets = "".join(
        f"""{scheme} {{ type sets; libs (sampling); interpolationScheme {scheme}; setFormat raw;
            fields (p U); sets {{ line {{ type cloud; axis xyz; points ({cloud}); }} }} }}"""
        for scheme in SCHEMES
    )
    (case / "system/numbers").write_text(f"""{HEADER} functions {{ {sets}
        shear {{ type wallShearStress; libs (fieldFunctionObjects); log off; }}
        forces {{ type forces; libs (forces); patches ({wall}); rho rhoInf; rhoInf {DENSITY};
            CofR (0 0 0); writePrecision 10; }}
        flux {{ type surfaceFieldValue; libs (fieldFunctionObjects); regionType patch;
            name {outlet}; operation areaNormalIntegrate; fields (U); writeFields no;
            writePrecision 10; }}
        energy {{ type volFieldValue; libs (fieldFunctionObjects); operation volIntegrate;
            fields (p); writeFields no; writePrecision 10; }} }}""")
    solver = re.search(r"application\s+(\w+)", (case / "system/controlDict").read_text())[1]
    foam(case, solver, "-postProcess", "-latestTime", "-dict", "system/numbers")


def foam(case, *command):
    subprocess.run([*command, "-case", case], check=True, stdout=subprocess.DEVNULL)


def last_row(case, pattern):
    (file,) = (case / "postProcessing").glob(pattern)
    return np.array(re.sub("[()]", " ", file.read_text().splitlines()[-1]).split(), float)[1:]


def ours(case, wall, outlet, points):
    line = {"from": points[0].tolist(), "to": points[-1].tolist(), "points": POINTS}
    lines = {
        scheme: {"line": line, "interpolate": word, "variables": ["p", "U"]}
        for scheme, word in (SCHEMES | {"smooth": "smooth"}).items()
    }
    variables = {
        "p": {},
        "U": {},
        "pressure": {"expr": f"{DENSITY} * p * normal"},
        "viscous": {"expr": f"-{DENSITY} * wallShearStress"},
        "moment": {"expr": "cross(vector(x, y, z), pressure + viscous)"},
        "flux": {"expr": "dot(U, normal)"},
    }
    views = lines | {
        "wall": {"integral": {"surface": wall}, "variables": ["pressure", "viscous", "moment"]},
        "outlet": {"integral": {"surface": outlet}, "variables": ["flux"]},
        "volume": {"integral": "volume", "variables": ["p"]},
    }
    output = case.with_name(f"{case.name}-out")
    campaign = {"case": case, "times": "last", "variables": variables, "views": views}
    assert vizdask.run(campaign | {"output": output}, quiet=True).state == "done"
    return lambda name: np.genfromtxt(output / f"{name}.csv", delimiter=",", skip_header=1)


def differences(case, table, points):
    force = last_row(case, "forces/*/force.dat")
    expected = {
        "wall/pressure": force[3:6],
        "wall/viscous": force[6:9],
        "wall/moment": last_row(case, "forces/*/moment.dat")[:3],
        "outlet/flux": last_row(case, "flux/*/*.dat")[:1],
        "volume/p": last_row(case, "energy/*/*.dat"),
    }
    for name, theirs in expected.items():
        yield name, np.linalg.norm(table(name)[1:] - theirs) / np.linalg.norm(theirs)
    for scheme, theirs in [*((scheme, scheme) for scheme in SCHEMES), ("smooth", "cellPoint")]:
        rows = np.loadtxt(next((case / "postProcessing" / theirs).glob("*/line_p_U.xy")))
        places = np.linalg.norm(rows[:, None, :3] - points, axis=2).argmin(axis=1)
        for name, values in (("p", rows[:, 3]), ("U", np.linalg.norm(rows[:, 4:], axis=1))):
            found = table(f"{scheme}/{name}")[:, -1]
            assert np.flatnonzero(np.isfinite(found)).tolist() == sorted(places)
            yield f"{scheme}/{name}", np.abs(found[places] - values).max() / np.ptp(values)


def main():
    given, wall, outlet, *ends = sys.argv[1:]
    points = np.linspace(*(np.array(end.split(","), float) for end in ends), POINTS)
    shutil.rmtree(folder := WORK / "numbers", ignore_errors=True)
    whole = shutil.copytree(
        given, folder / "whole", ignore=shutil.ignore_patterns("postProcessing")
    )
    run_function_objects(whole, wall, outlet, points)
    split = shutil.copytree(whole, folder / "split")
    ranks = "numberOfSubdomains 4; method hierarchical; coeffs { n (2 2 1); }"
    (split / "system/decomposeParDict").write_text(HEADER + ranks)
    foam(split, "decomposePar", "-latestTime", "-force")
    for path in [*split.glob("[0-9]*"), split / "constant/polyMesh"]:
        shutil.rmtree(path)
    found = [
        dict(differences(whole, ours(c, wall, outlet, points), points)) for c in (whole, split)
    ]
    print(f"| {Path(given).name} | Whole | Four ranks |\n|---|---|---|")
    for name in found[0]:
        print(f"| {name} | " + " | ".join(f"{100 * each[name]:.2g}%" for each in found) + " |")


if __name__ == "__main__":
    main()
