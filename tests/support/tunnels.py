"""Small wind tunnels, and the campaigns that `init` writes for them."""

import csv
import re

import numpy as np
import yaml

from tests.support import campaigns, foam
from vizdask.planning.starter import write_starter

SPEED, AMBIENT = 20, 7
SIDES = [axis + end for axis in "xyz" for end in ("min", "max")]
KINEMATIC, PASCALS = "[0 2 -2 0 0 0 0]", "[1 -1 -2 0 0 0 0]"
WALL, SYMMETRY, EMPTY = "type wall;", "type symmetryPlane;", "type empty;"
GRID = np.array([0, 0.2, 0.4, 0.6, 1])
# Cubes with sides of 0.2.
IN_FLIGHT = [0.2, 0.4, 0.4], [0.4, 0.6, 0.6]
ON_ZMIN = [0.2, 0.4, 0], [0.4, 0.6, 0.2]
AT_YMIN = [0.2, 0, 0.4], [0.4, 0.2, 0.6]
COEFFICIENTS = """coeffs { type forceCoeffs; patches (body); magUInf 20; rhoInf 1.3;
    dragDir (1 0 0); liftDir (0 0 1); }"""


def tunnel(
    path, body=IN_FLIGHT, velocity=(SPEED, 0, 0), outlet="xmax", units=KINEMATIC, zs=GRID, **keys
):
    """A unit cube with a uniform stream, whose pressure falls by 100 for each unit along it."""
    along = np.array(velocity) / np.linalg.norm(velocity)
    fields = {
        "U": lambda x, y, z, t: velocity,
        "p": lambda x, y, z, t: AMBIENT - 100 * (along @ [x, y, z]),
    } | keys.pop("fields", {})
    cells = foam.hexes(GRID, GRID, zs)
    cells = keys.pop("cells", foam.with_hole(cells, *body) if body else cells)
    case = foam.write_case(path, cells, fields, encoding=foam.Encoding(binary=False), **keys)
    for side in re.findall(r"[xyz]m(?:in|ax)", next(case.rglob("boundary")).read_text()):
        given = f"fixedValue; value uniform {AMBIENT}" if side == outlet else "zeroGradient"
        foam.set_condition(case, "p", side, f"type {given};")
    set_units(case, "p", units)
    return case


def set_units(case, field, units):
    for file in case.rglob(field):
        file.write_text(file.read_text().replace("[0 1 -1 0 0 0 0]", units))


def put(case, name, text):
    (case / name).parent.mkdir(parents=True, exist_ok=True)
    (case / name).write_text(text)


def log_coefficients(case):
    rows = "".join(f"{n}\t0.3\t0.1\t0\n" for n in range(1, 4))
    put(case, "postProcessing/coeffs/0/coefficient.dat", f"# Time\tCd\tCl\tCs\n{rows}")


def init(case):
    """The campaign, and its comments as one line."""
    write_starter(case, case.parent, force=True)
    text = (case.parent / "vizdask.yaml").read_text()
    return yaml.safe_load(text), " ".join(re.findall(r"^ *# (.*)", text, re.MULTILINE))


def with_all_offers(folder):
    path = folder / "vizdask.yaml"
    path.write_text(re.sub(r"(?m)^( *)#(?=\S)", r"\1", path.read_text()))
    return path


def table(folder, deck, view, variable):
    """Runs one of the campaign's plots."""
    keys = "case", "constants", "variables", "mirror", "times"
    kept = {key: deck[key] for key in keys if key in deck}
    campaigns.render(folder, **kept, views={view: deck["views"][view]}, size=[320, 240])
    with (folder / "out" / view / f"{variable}.csv").open() as file:
        return {key: np.array(column, float) for key, *column in zip(*csv.reader(file))}  # noqa: B905
