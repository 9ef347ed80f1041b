"""One step as a steady file, which VTK reads rightly. It links to HDF5 nodes, and copies ADF's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import Fields
from vizdask.sources.vtk.formats.cgns.node import Node
from vizdask.sources.vtk.formats.cgns.steps import GRID, SOLUTION, ZoneState
from vizdask.sources.vtk.formats.cgns.tree import HdfNode

_OF_BASES = {"Family_t", "ReferenceState_t"}
_OF_ZONES = {"ZoneType_t", "Elements_t", "FamilyName_t", "AdditionalFamilyName_t"}
_PLACES = {"GridLocation_t", "IndexRange_t", "IndexArray_t"}
_BY_FAMILY = "FamilySpecified"  # VTK passes over most other kinds of boundary condition
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")
_MOST_LEVELS = 8


def is_wanted(name: str, fields: Fields) -> bool:
    """A vector is stored as its components."""
    return fields is None or name in fields or name[:-1] in fields


def is_plain(root: Node) -> bool:
    """Whether VTK has nothing to choose in it, and needs no help."""
    bases = root.labelled("CGNSBase_t")
    zones = [zone for base in bases for zone in base.labelled("Zone_t")]
    groups = ((zone, group) for zone in zones for group in zone.labelled("ZoneBC_t"))
    return (
        not any(isinstance(base, HdfNode) and base.is_old for base in bases)
        and not any(
            _needs_family(z, each) for z, group in groups for each in group.labelled("BC_t")
        )
        and not any(base.first("BaseIterativeData_t") for base in bases)
        and all(len(zone.labelled(label)) <= 1 for zone in zones for label in (GRID, SOLUTION))
    )


def write_excerpt(path: Path, root: Node, states: Sequence[ZoneState], fields: Fields) -> None:
    import h5py

    with h5py.File(path, "w", track_order=True, locking=False) as file:
        _describe(file, "HDF5 MotherNode", "Root Node of HDF5 File", "MT")
        order = b"IEEE_LITTLE_32\0" if np.little_endian else b"IEEE_BIG_32\0"
        file[" format"] = np.frombuffer(order, np.int8)
        for version in root.labelled("CGNSLibraryVersion_t"):
            _add_whole(file, version)
        for base in root.labelled("CGNSBase_t"):
            group = _add(file, base)
            for child in base.children.values():
                if child.label in _OF_BASES:
                    _add_whole(group, child)
            for state in states:
                if state.base == base.name:
                    _add_zone(group, base.children[state.zone], state, fields)


def _add_zone(parent: Any, zone: Node, state: ZoneState, fields: Fields) -> None:
    group = _add(parent, zone)
    for name, child in zone.children.items():
        if child.label in _OF_ZONES or name == state.grid:
            _add_whole(group, child)
        elif child.label == "ZoneBC_t":
            _add_conditions(group, zone, child)
        elif name in state.solutions:
            arrays = child.labelled("DataArray_t")
            if wanted := [array for array in arrays if is_wanted(array.name, fields)]:
                # VTK takes all solutions whose only digits end their names and count the step.
                letters = str(state.solutions.index(name)).translate(_AS_LETTERS)
                solution = _add(group, child, name=f"Solution-{letters}-0")
                for part in child.children.values():
                    if part.label != "DataArray_t" or part in wanted:
                        _add_whole(solution, part)


def _needs_family(zone: Node, condition: Node) -> bool:
    """Whether VTK would place it rightly, and passes over it only for its kind."""
    if condition.words() == [_BY_FAMILY]:
        return False
    kind, place = zone.first("ZoneType_t"), condition.first("GridLocation_t")
    location = place.words() if place else ["Vertex"]
    if kind and kind.words() == ["Unstructured"]:
        return location == ["FaceCenter"] or "ElementRange" in condition.children
    ends = condition.numbers("PointRange")
    return location == ["Vertex"] and len(ends) == 6 and bool((ends[:3] <= ends[3:]).all())


def _add_conditions(parent: Any, zone: Node, conditions: Node) -> None:
    group = _add(parent, conditions)
    for condition in conditions.labelled("BC_t"):
        if not _needs_family(zone, condition):
            _add_whole(group, condition)
            continue
        copy = _add(group, condition, np.frombuffer(_BY_FAMILY.encode(), np.int8))
        for child in condition.children.values():
            if child.label in _PLACES:
                _add_whole(copy, child)


def _describe(group: Any, name: str, label: str, type: str) -> None:
    for key, value, size in (("name", name, 33), ("label", label, 33), ("type", type, 3)):
        group.attrs[key] = np.array(value.encode(), f"S{size}")
    group.attrs["flags"] = np.ones(1, np.int32)


def _add(parent: Any, node: Node, data: Array | None = None, name: str = "") -> Any:
    group = parent.create_group(name or node.name, track_order=True)
    data = node.data() if data is None else data
    _describe(group, name or node.name, node.label, node.type if data.size else "MT")
    if data.size:
        group[" data"] = data
    return group


def _add_whole(parent: Any, node: Node, level: int = 0) -> None:
    import h5py

    if isinstance(node, HdfNode) and not node.is_old:
        parent[node.name] = h5py.ExternalLink(*node.address)
    elif level < _MOST_LEVELS:
        group = _add(parent, node)
        for child in node.children.values():
            _add_whole(group, child, level + 1)
