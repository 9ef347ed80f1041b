"""What the latest run put in an output folder, for those who have neither campaign nor case."""

import os
from pathlib import Path
from typing import Any

from vizdask._util.files import read_json, write_json
from vizdask.errors import Place
from vizdask.store.paths import OutputFolder

FORMAT_VERSION = 1

Contents = dict[str, Any]
Outputs = dict[str, dict[str, dict[str, list[Path]]]]  # by case, view and variable


def write_contents(folder: OutputFolder, contents: Contents) -> None:
    if (whole := {"version": FORMAT_VERSION, **contents}) != read_json(folder.contents):
        write_json(folder.contents, whole)


def read_contents(folder: OutputFolder) -> Contents:
    found, place = read_json(folder.contents), Place(folder.root)
    if not folder.private.is_dir():
        raise place.error("this is no output folder of vizdask. Name the campaign's 'output'.")
    if isinstance(found, dict) and found.get("version", 0) > FORMAT_VERSION:
        raise place.error("a later vizdask wrote this. Upgrade to read it.")
    if not isinstance(found, dict) or found.get("version") != FORMAT_VERSION:
        raise place.error(
            "its list of contents is missing or damaged, as in the folders of earlier versions of "
            "vizdask. Run its campaign once more, which does only what is missing."
        )
    return found


def existing_outputs(folder: OutputFolder, contents: Contents) -> Outputs:
    found: Outputs = {}
    for output in contents["outputs"]:
        paths = [folder.root / name for name in output["paths"]]
        if output["is_command"]:
            paths = sorted(file for path in paths for file in path.rglob("*") if not file.is_dir())
        paths = [path for path in paths if _has_something(path)]
        for case in output["cases"]:
            by_variable = found.setdefault(case, {}).setdefault(output["view"], {})
            by_variable.setdefault(output["variable"], []).extend(paths)
    return found


def _has_something(path: Path) -> bool:
    if not path.is_dir():
        return path.exists()
    with os.scandir(path) as entries:
        return any(entries)
