"""Case and data files in HDF5, which Ansys calls the Common Fluids Format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.file_format import damaged
from vizdask.sources.vtk.formats.fluent.model import (
    Case,
    Values,
    Zone,
    flow_time_in,
    joined,
    name_in_phase,
)
from vizdask.sources.vtk.formats.hdf5_contents import array_of, opened

Item = Any  # a group or data set of h5py's


def read_case(path: Path) -> Case:
    with opened(path) as file:
        mesh = file["meshes/1"]
        faces = mesh["faces"]
        if "special/Overset_DCI" in file:
            remark(f"{path}: its overset meshes are drawn whole. Choose among them with 'parts'.")
        lists = sorted(faces["nodes"].values(), key=lambda item: _span(item).start)
        sizes = [(_span(item).start, _labels(item["nnodes"])) for item in lists]
        all_sizes = joined(path, "faces", sizes, _number(mesh, "faceCount"))
        sides = np.full((len(all_sizes), 2), -1, np.int32)
        for column, name in enumerate(("c0", "c1")):
            for item in faces.get(name, {}).values():
                span = _span(item)
                sides[span.start : span.stop, column] = _labels(item).reshape(len(span)) - 1
        points = [(_span(item).start, array_of(item)) for item in mesh["nodes/coords"].values()]
        overlaps = []
        if "interface" in faces:
            table = _labels(faces["interface/nciTopology"])
            rows = table.reshape(-1, _number(faces["interface"], "nData"))
            overlaps = [range(max(row[1] - 1, 0), row[2]) for row in rows.tolist()]
        return Case(
            path,
            joined(path, "nodes", points, _number(mesh, "nodeCount")),
            all_sizes,
            np.concatenate([_labels(item["nodes"]) for item in lists]) - 1,
            sides,
            _zones(mesh["cells/zoneTopology"]),
            _zones(faces["zoneTopology"]),
            [_span(item) for item in faces.get("tree", {}).values() if "minId" in item.attrs],
            overlaps,
        )


def flow_time(path: Path) -> float:
    with opened(path) as file:
        variables = file.get("settings/Data Variables")
        return 0.0 if variables is None else flow_time_in(_text(variables))


@contextmanager
def values_in(path: Path, cells: Sequence[Zone], faces: Sequence[Zone]) -> Iterator[list[Values]]:
    with opened(path) as file:
        found = []
        for phase, group in file["results/1"].items():
            if not phase.startswith("phase-"):
                continue
            for place in ("cells", "faces")[: 2 if faces else 1]:
                for variable, lists in group.get(place, {}).items():
                    name = name_in_phase(variable, int(phase.removeprefix("phase-")))
                    for item in lists.values() if hasattr(lists, "values") else ():
                        span = _span(item)
                        if not span:
                            continue
                        if item.shape[0] != len(span) or not item.size:
                            raise damaged(path, f"{item.name} has the wrong number of values")
                        load = partial(_rows, item)
                        components = item.size // len(span)
                        found.append(Values(name, place == "cells", span, components, load))
        yield found


def _rows(item: Item) -> Array:
    return array_of(item).reshape(item.shape[0], -1)


def _labels(item: Item) -> Array:
    return array_of(item).ravel().astype(np.int32, casting="same_kind")


def _number(item: Item, name: str) -> int:
    return int(np.ravel(item.attrs[name])[0])


def _span(item: Item) -> range:
    return range(max(_number(item, "minId") - 1, 0), _number(item, "maxId"))


def _text(item: Item) -> bytes:
    return b";".join(np.ravel(array_of(item, "SO")))


def _zones(table: Item) -> list[Zone]:
    columns = [_labels(table[name]).tolist() for name in ("id", "zoneType", "minId", "maxId")]
    names = _text(table["name"]).decode(errors="replace").split(";")
    names += [""] * len(columns[0])
    rows = zip(names, zip(*columns, strict=True), strict=False)
    return [Zone(n, name, kind, range(a - 1, b)) for name, (n, kind, a, b) in rows if b >= a]
