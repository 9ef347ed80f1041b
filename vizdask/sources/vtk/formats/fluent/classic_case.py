"""The mesh in a classic case file."""

import re
from array import array
from dataclasses import replace
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import damaged
from vizdask.sources.vtk.formats.fluent.model import Case, Zone, joined
from vizdask.sources.vtk.formats.fluent.sections import (
    DIMENSIONS,
    ZONE_NAMES,
    Section,
    opened,
    sections,
)
from vizdask.sources.vtk.formats.solver_text import name_in

_NODES, _CELLS, _FACES, _FACE_TREE, _OVERLAPS, _OVERLAP_TREE = 10, 12, 13, 59, 61, 62
_MIXED, _POLYGONAL = 0, 5  # each such face starts with its size
_SPECIES = re.compile(rb"\(species \(names \(([^)]{0,9999})\)")


def read_case(path: Path) -> Case:
    kinds = {DIMENSIONS, _NODES, _CELLS, _FACES, _FACE_TREE, _OVERLAPS, _OVERLAP_TREE, *ZONE_NAMES}
    dimensions, declared, names = 3, dict[int, int](), dict[int, str]()
    points, sizes, sides = (list[tuple[int, Array]]() for _ in range(3))
    nodes: dict[int, Array] = {}
    zones: dict[int, list[Zone]] = {_CELLS: [], _FACES: []}
    ranges: dict[int, list[range]] = {_FACE_TREE: [], _OVERLAPS: []}
    overlap_zones = set()
    with opened(path) as content:
        mixtures = {tuple(map(name_in, found.split())) for found in _SPECIES.findall(content)}
        for section in sections(path, content, kinds):
            if section.kind == DIMENSIONS:
                dimensions = section.numbers(1)[0]
            elif section.kind in ZONE_NAMES:
                if len(section.header) >= 3 and section.header[0].isdigit():
                    names.setdefault(int(section.header[0]), name_in(section.header[2]))
            elif section.kind == _OVERLAP_TREE:
                overlap_zones.add(section.numbers(1, 10)[0])
            elif section.kind in ranges:
                first, last = section.numbers(2)[:2]
                ranges[section.kind].append(range(max(first - 1, 0), last))
            else:
                zone, first, last, kind, shape = [*section.numbers(3), -1, -1][:5]
                if zone == 0:
                    declared[section.kind] = last
                elif last >= first and section.kind == _NODES:
                    columns = shape if shape in (2, 3) else dimensions
                    points.append((first - 1, section.reals(last - first + 1, columns)))
                elif last >= first:
                    zones[section.kind].append(Zone(zone, "", kind, range(first - 1, last)))
                    if section.kind == _FACES:
                        size, nodes[first], pairs = _faces(section, last - first + 1, shape)
                        sizes.append((first - 1, size))
                        sides.append((first - 1, pairs))
    if max((zone.span.stop for zone in zones[_CELLS]), default=0) < declared.get(_CELLS, 0):
        raise damaged(path, "some of its cell zones are missing")
    named = {k: [replace(z, name=names.get(z.id, "")) for z in each] for k, each in zones.items()}
    return Case(
        path,
        joined(path, "nodes", points, declared.get(_NODES, 0)),
        joined(path, "faces", sizes, declared.get(_FACES, 0)),
        np.concatenate([nodes[first] for first in sorted(nodes)]) - 1,
        joined(path, "faces", sides) - 1,
        named[_CELLS],
        named[_FACES],
        ranges[_FACE_TREE],
        ranges[_OVERLAPS] + [zone.span for zone in zones[_FACES] if zone.id in overlap_zones],
        mixtures.pop() if len(mixtures) == 1 else (),  # of several, any may be the one in use
    )


def _faces(section: Section, count: int, shape: int) -> tuple[Array, Array, Array]:
    """Their sizes, nodes and cells."""
    numbers = section.integers()
    if shape not in (_MIXED, _POLYGONAL, 2, 3, 4):
        raise section.error("has faces of an unknown shape")
    if shape in (2, 3, 4):
        section.check_count(count * (shape + 2), len(numbers))
        rows = numbers[: count * (shape + 2)].reshape(count, -1)
        return np.full(count, shape, np.int32), rows[:, :-2].ravel(), rows[:, -2:].copy()
    # Each face's place depends on all before it, which NumPy has no way to follow.
    places, at, end, view = array("q"), 0, len(numbers), numbers.data
    for _ in range(count):
        if at >= end or view[at] < 0:
            raise section.error(f"has no sound face at number {len(places) + 1} of its {count}")
        places.append(at)
        at += view[at] + 3
    section.check_count(at, end)
    starts = np.frombuffer(places, np.int64)
    sizes = numbers[starts]
    cells: Array = (starts + sizes)[:, None] + [1, 2]
    is_node = np.ones(at, bool)
    is_node[starts] = is_node[cells] = False
    return sizes, numbers[:at][is_node], numbers[cells]
