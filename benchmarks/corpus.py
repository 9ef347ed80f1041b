"""Opens each result that a folder's expected.json lists, and compares it with that entry.

python -m benchmarks.corpus FOLDER [NAME ...]

An entry has `name`, `path`, `n_cells`, `times`, `bounds` (xmin, xmax, ymin, …) and `fields`, each
with `association`, `components`, `min` and `max`. All but the times are of the last step.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.model import Source, Step

TOLERANCE = 1e-5


def is_close(found: Any, expected: Any) -> bool:
    """Relative to the largest of the expected numbers, which may have been single."""
    if np.shape(found) != np.shape(expected):
        return False
    scale = np.abs(expected).max(initial=0)
    return bool(np.allclose(found, expected, TOLERANCE, TOLERANCE * scale + 1e-18))


def extremes(case: Source, field: str, step: Step) -> tuple[float, float] | None:
    """OpenFOAM's are expected of the cells alone, without the values on boundaries."""
    if case.format != "openfoam" or case.field_info(field, step).association != "cell":
        return case.extremes(field, step)
    reader, none, sizes = case.reader(step), np.empty(0, np.int64), []
    for piece in range(reader.piece_count):
        mesh = reader.mesh(piece)
        cells = mesh.selection(piece, np.arange(mesh.cell_count), none, none, np.empty((0, 3)))
        values = reader.read(field, step, cells).astype(np.float64)
        sizes.append(values[:, 0] if values.shape[1] == 1 else np.linalg.norm(values, axis=1))
    return float(np.nanmin(np.concatenate(sizes))), float(np.nanmax(np.concatenate(sizes)))


def differences(folder: Path, entry: dict[str, Any]) -> Iterator[str]:
    case = open_case(folder / entry["path"])
    steps = case.steps()
    times = [step.time for step in steps if step.is_timed]
    # VTK gives a time of 0 to a file that has none.
    if not is_close(times, entry["times"]) and (times or entry["times"] != [0]):
        yield f"times are {times}, not {entry['times']}"
    if len(steps) != len(entry.get("files", steps)):
        yield f"it has {len(steps)} steps, not {len(entry['files'])}"
    case = case.at(last := steps[-1])
    if (outline := case.outline()) is None:
        yield "it is too large to outline"
    elif outline.cells != entry["n_cells"]:
        yield f"it has {outline.cells} cells, not {entry['n_cells']}"
    elif not is_close(bounds := outline.bounds.T.ravel().tolist(), entry["bounds"]):
        yield f"bounds are {bounds}, not {entry['bounds']}"
    for name, field in entry["fields"].items():
        if name not in case.fields(last):
            yield f"it lacks '{name}'"
            continue
        info, ends = case.field_info(name, last), (field["min"], field["max"])
        kind = field["association"], field["components"]
        if (info.association, info.components) != kind:
            yield f"'{name}' is {info.association, info.components}, not {kind}"
        elif not is_close(found := extremes(case, name, last), ends):
            yield f"'{name}' spans {found}, not {ends}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these entries")
    options = parser.parse_args()
    entries = json.loads((options.folder / "expected.json").read_text())
    entries = [e for e in entries if e["n_cells"] and e["name"] in (options.names or [e["name"]])]
    matched = 0
    for entry in entries:
        try:
            found = list(differences(options.folder, entry))
        except InputError as error:
            found = [f"refused: {error}"]
        matched += not found
        print(f"{entry['name']:26} {'; '.join(found) or 'matches'}", flush=True)
    print(f"{matched} of {len(entries)} match.")
    return 0 if entries and matched == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
