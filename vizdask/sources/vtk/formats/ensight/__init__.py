"""EnSight Gold, as text or binary."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vizdask._util.files import stamp
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import add_field
from vizdask.sources.vtk.file_format import (
    MOST_BYTES_CHECKED,
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    damaged,
    mapped,
)
from vizdask.sources.vtk.formats.ensight.case_file import CaseFile, Entry, Variable, read_case
from vizdask.sources.vtk.formats.ensight.geometry import Geometry, read_geometry
from vizdask.sources.vtk.formats.ensight.grids import grid_of
from vizdask.sources.vtk.formats.ensight.rigid_bodies import read_bodies
from vizdask.sources.vtk.formats.ensight.streams import Encoding, step_starts
from vizdask.sources.vtk.formats.ensight.variables import Run, read_variable, values_of


class EnSight(Format):
    name, title, pattern = "ensight", "EnSight Gold", "case|encas"
    has_times = has_files_per_step = is_threadsafe = True
    tensor_order = "xx yy zz xy xz yz"

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        case, step = read_case(data_file.path), data_file.step
        places = [(case.model, case.connectivity_place), (case.model, case.place(case.model, step))]
        places += [(e, case.place(e, step)) for v in _wanted(case, fields) for e in v.entries]
        paths = [case.path.parent / e.locate(place)[0] for e, place in places if place is not None]
        motions = [case.bodies, *read_bodies(case.bodies).tables] if case.bodies else []
        return [*paths[:1], *motions, *paths[1:]]

    def check(self, data_file: DataFile, field: str) -> None:
        super().check(data_file, field)
        paths = self.files(data_file, (field,))
        with mapped(paths[0]) as content:
            is_text = Encoding.of(content).form == "text"
        is_small = all((stamp(path) or (0,))[0] <= MOST_BYTES_CHECKED for path in paths)
        if is_small or not is_text:
            case = read_case(data_file.path)
            geometry = _geometry(case, data_file.step)[1]
            for variable in _wanted(case, (field,)):
                _runs(case, data_file.step, geometry, variable)

    def timeline(self, path: Path) -> Timeline:
        case = read_case(path)
        entries = [case.model, *(entry for v in case.variables for entry in v.entries)]
        if any(len(set(e.time_set.times)) < len(e.time_set.times) for e in entries if e.time_set):
            remark(f"{path}: some times are listed twice, so the later values are used.")
        places = (case.place(case.model, step) or 0 for step in range(len(case.times)))
        is_static = len({_locate(case, case.model, place) for place in places}) <= 1
        is_static &= case.bodies is None
        fields = tuple(
            frozenset(v.name for v in case.variables if case.place(v.entries[0], step) is not None)
            for step in range(len(case.times))
        )
        return Timeline(tuple(case.times), is_static, fields if len(set(fields)) > 1 else ())

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        case, step = read_case(data_file.path), data_file.step
        path, geometry = _geometry(case, step)
        variables = [(v, _runs(case, step, geometry, v)) for v in _wanted(case, fields)]
        bodies = case.bodies and read_bodies(case.bodies)
        blocks: Blocks = []
        for place, (number, part) in enumerate(geometry.parts.items()):
            name = part.name or (f"block{place}" if len(geometry.parts) > 1 else "")
            motion = bodies.motion(number, part.name, [*case.times, 0][step]) if bodies else None
            data = grid_of(path, part, motion) if part.cells and data_file.wants(name) else None
            blocks.append((name, data))
            for variable, files in variables:
                if data and files and all(runs.get(number) for _, runs in files):
                    association = variable.info.association
                    count = part.cells if association == "cell" else part.points
                    values = np.hstack([values_of(f, runs[number], count) for f, runs in files])
                    if motion and variable.info.components == 3:
                        values = motion.turned(values)
                    add_field(data, association, variable.name, values)
        return blocks


def _wanted(case: CaseFile, fields: Fields) -> list[Variable]:
    return [variable for variable in case.variables if fields is None or variable.name in fields]


def _locate(case: CaseFile, entry: Entry, place: int) -> tuple[Path, int]:
    name, step = entry.locate(place)
    path = case.path.parent / name
    if step is None:  # some writers put all steps in one file without a file set
        step = place if place and len(step_starts(path)) > 1 else 0
    return path, step


def _geometry(case: CaseFile, step: int) -> tuple[Path, Geometry]:
    """With what a moving mesh has only in another step."""
    path, inner = _locate(case, case.model, case.place(case.model, step) or 0)
    geometry = read_geometry(path, inner)
    parts = dict(geometry.parts)
    for number, part in geometry.parts.items():
        is_kept = (
            part.change in ("no_change", "coord_change") or case.connectivity_place is not None
        )
        if is_kept and not part.sections:
            whole = read_geometry(*_locate(case, case.model, case.connectivity_place or 0))
            if (first := whole.parts.get(number)) is None:
                raise damaged(path, f"no step holds the elements of part '{part.name}'")
            if part.coordinates and (first.shape or part.points != first.points):
                raise damaged(path, f"part '{part.name}' has changed its number of points")
            parts[number] = replace(first, coordinates=part.coordinates or first.coordinates)
    return path, Geometry(geometry.encoding, parts)


def _runs(
    case: CaseFile, step: int, geometry: Geometry, variable: Variable
) -> list[tuple[Path, dict[int, list[Run]]]]:
    places = [(entry, case.place(entry, step)) for entry in variable.entries]
    files = [_locate(case, entry, place) for entry, place in places if place is not None]
    return [(path, read_variable(path, inner, geometry, variable.info)) for path, inner in files]
