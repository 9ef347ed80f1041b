"""An EnSight part as a data set of VTK's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.assembly import (
    Rows,
    add_field,
    array_of,
    corners_of_polyhedra,
    lattice_points,
    structured_grid,
    unstructured_grid,
)
from vizdask.sources.vtk.file_format import Vtk, damaged, new
from vizdask.sources.vtk.formats.ensight.geometry import ELEMENTS, Part
from vizdask.sources.vtk.formats.ensight.rigid_bodies import Motion
from vizdask.sources.vtk.shapes import BLANKED_POINT

_GHOSTS = "vtkGhostType"


def grid_of(path: Path, part: Part, motion: Motion | None) -> Vtk:
    if not part.coordinates:
        raise damaged(path, f"part '{part.name}' has elements but no coordinates")
    axes = [axis() for axis in part.coordinates]
    if motion:
        axes = list(motion.moved(_positions(part, axes)).T)
        part = replace(part, spacing="curvilinear")
    return _block(part, axes) if part.shape else _unstructured(path, part, np.stack(axes, axis=1))


def _positions(part: Part, axes: list[Array]) -> Array:
    if part.spacing == "uniform":
        axes = [axes[0][a] + axes[1][a] * np.arange(count) for a, count in enumerate(part.shape)]
    return np.stack(axes, axis=1) if part.spacing == "curvilinear" else lattice_points(axes)


def _block(part: Part, axes: list[Array]) -> Vtk:
    if part.spacing == "uniform":
        data = new("CommonDataModel", "vtkImageData")
        data.SetDimensions(*part.shape)
        data.SetOrigin(*axes[0].tolist())
        data.SetSpacing(*axes[1].tolist())
    elif part.spacing == "rectilinear":
        data = new("CommonDataModel", "vtkRectilinearGrid")
        data.SetDimensions(*part.shape)
        for name, axis in zip("XYZ", axes, strict=True):
            getattr(data, f"Set{name}Coordinates")(array_of(axis))
    else:
        data = structured_grid(part.shape, np.stack(axes, axis=1))
    if part.blanks:
        add_field(data, "point", _GHOSTS, (part.blanks() == 0) * np.uint8(BLANKED_POINT))
    if part.ghosts:
        add_field(data, "cell", _GHOSTS, (part.ghosts() != 0).astype(np.uint8))
    return data


def _unstructured(path: Path, part: Part, points: Array) -> Vtk:
    types, corners, faces, sides = [], [], [], []
    for section in part.sections:
        kind, size = ELEMENTS[section.kind.removeprefix("g_")]
        *sizes, labels = (stored() for stored in section.lists)
        if labels.min(initial=1) < 1 or labels.max(initial=0) > part.points:
            raise damaged(path, f"part '{part.name}' refers to points other than its {part.points}")
        rows = sizes[-1] if sizes else np.full(section.count, size, np.int32), labels - 1
        types.append(np.full(section.count, kind, np.uint8))
        sides.append(sizes[0] if len(sizes) == 2 else np.zeros(section.count, np.int32))
        if len(sizes) == 2:
            faces.append(rows)
            rows = corners_of_polyhedra(rows, (sizes[0], np.arange(len(sizes[1]))), part.points)
        corners.append(rows)
    counts = np.concatenate(sides)
    polyhedra = (_joined(faces), (counts, np.arange(counts.sum()))) if faces else ()
    data = unstructured_grid(points, np.concatenate(types), _joined(corners), *polyhedra)
    is_ghost = np.array([section.kind.startswith("g_") for section in part.sections], np.uint8)
    if is_ghost.any():
        add_field(data, "cell", _GHOSTS, is_ghost.repeat([s.count for s in part.sections]))
    return data


def _joined(rows: list[Rows]) -> Rows:
    sizes, items = zip(*rows, strict=True)
    return np.concatenate(sizes), np.concatenate(items)
