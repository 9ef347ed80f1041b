"""Small projects for the safety tests, which use only the commands and the public names."""

import json
import shutil

import yaml

from tests.support import foam

SLICE = {"slice": {"z": 0.5}}


def solve(case, times, level=0):
    """Every step, field and level gives another picture. The mesh is written only once."""
    fields = {
        "p": lambda x, y, z, t: level + t * x + y * y,
        "T": lambda x, y, z, t: level + t * y + x * x,
    }
    fresh = foam.write_case(case.with_name(".solving"), foam.hexes(2), fields, map(str, times))
    case.mkdir(exist_ok=True)
    for entry in fresh.iterdir():
        if entry.name[0].isdigit() or not (case / entry.name).exists():
            shutil.rmtree(case / entry.name, ignore_errors=True)
            entry.rename(case / entry.name)
    shutil.rmtree(fresh)
    return case


def purge(case, times):
    for time in times:
        shutil.rmtree(case / str(time))


def campaign(folder, name="vizdask.yaml", **keys):
    plain = {
        "case": "case",
        "output": "out",
        "size": [32, 32],
        "annotations": False,
        "formats": ["png", "mp4"],
        "variables": ["p"],
        "views": {"mid": SLICE},
    }
    given = {key: value for key, value in (plain | keys).items() if value is not None}
    (folder / name).write_text(yaml.safe_dump(given, sort_keys=False))
    return folder / name


def shell(script, *arguments, **keys):
    """A command view. The script gets the output folder as $0."""
    return {"command": ["sh", "-c", script, "{output}", *arguments], **keys}


def contents(folder):
    """What users see there, by name, without the record and the report."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        str(name): (folder / name).read_bytes()
        for name in names
        if ".vizdask" not in name.parts and str(name) not in ("run.json", "index.html")
    }


def current(out):
    return {name: data for name, data in contents(out).items() if "set-aside/" not in name}


def set_aside(out):
    return {name.partition("/")[2]: data for name, data in contents(out / "set-aside").items()}


def lost(earlier, out):
    now = set(contents(out).values())
    return sorted(name for name, data in earlier.items() if data not in now)


def record(out):
    return json.loads((out / "run.json").read_text())
