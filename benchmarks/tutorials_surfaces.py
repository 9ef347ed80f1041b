"""Surfaces with their values, as OpenFOAM's `raw` files and our `vtp` files hold them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData, vtkStaticPointLocator
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

_FOAM_ORDER = {6: [0, 3, 5, 1, 4, 2]}  # VTK has a symmetric tensor's diagonal first


@dataclass(frozen=True)
class Samples:
    places: np.ndarray
    values: np.ndarray
    areas: np.ndarray  # vectors; points have none

    @property
    def sizes(self) -> np.ndarray:
        return np.linalg.norm(self.areas, axis=1)


@dataclass(frozen=True)
class Drawn:
    faces: Samples
    corners: Samples
    hubs: np.ndarray  # for each triangle, its face
    rims: np.ndarray  # and its two corners

    def border(self) -> np.ndarray:
        """The corners of the edges that only one face has."""
        edges, counts = np.unique(np.sort(self.rims), axis=0, return_counts=True)
        return np.unique(edges[counts == 1])


def read_raw(path: Path) -> Samples:
    with path.open() as file:
        has_areas = "FACE_DATA" in file.readline()
        table = np.loadtxt(file, ndmin=2)
    end = table.shape[1] - 3 * has_areas
    return Samples(table[:, :3], table[:, 3:end], table[:, end:])


def read_vtp(path: Path) -> Drawn:
    """Only its faces have values if it is flat, and only its corners if it is smooth."""
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    data = reader.GetOutput()
    points = vtk_to_numpy(data.GetPoints().GetData())
    triangles = vtk_to_numpy(data.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    count = triangles[:, 0].min()  # the corners come before the faces' mean points
    hubs, (a, b, c) = triangles[:, 0] - count, points[triangles.T]
    areas = np.cross(b - a, c - a) / 2
    sizes = np.linalg.norm(areas, axis=1, keepdims=True) + 1e-300

    def summed(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(hubs, column) for column in rows.T])

    centres = summed(sizes * (a + b + c) / 3) / summed(sizes)
    is_smooth = data.GetPointData().GetNumberOfArrays() > 0
    values = vtk_to_numpy((data.GetPointData() if is_smooth else data.GetCellData()).GetArray(0))
    values = values.reshape(len(values), -1).astype(float)
    values = values[:, _FOAM_ORDER.get(values.shape[1], slice(None))]
    on_faces = values[:0] if is_smooth else values[np.unique(hubs, return_index=True)[1]]
    return Drawn(
        Samples(centres, on_faces, summed(areas)),
        Samples(points[:count], values[: count * is_smooth], points[:0]),
        hubs,
        triangles[:, 1:],
    )


def face_pairs(faces: Samples, among: Samples, is_sided: bool) -> np.ndarray:
    """For each face, the one of the others that lies there, or -1."""

    def keys(each: Samples) -> np.ndarray:  # the two sides of a thin wall are moved apart
        return each.places - is_sided * 1e-2 * each.areas / np.sqrt(each.sizes + 1e-300)[:, None]

    found, distances = _nearest(keys(faces), keys(among))
    return np.where(distances < 1e-3 * np.sqrt(faces.sizes), found, -1)


def point_pairs(places: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Likewise for points. It is -1 too where several of the others coincide."""
    found, distances = _nearest(places, among)
    step = 1e-8 * np.ptp(among, axis=0).max()
    groups = np.unique((among / step).round(), axis=0, return_inverse=True)[1]
    return np.where((distances < step) & (np.bincount(groups)[groups[found]] == 1), found, -1)


def _nearest(places: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the nearest of the others, and how far that is."""
    points, data, locator = vtkPoints(), vtkPolyData(), vtkStaticPointLocator()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(among), deep=True))
    data.SetPoints(points)
    locator.SetDataSet(data)
    locator.BuildLocator()
    found = np.array([locator.FindClosestPoint(place) for place in places.tolist()], int)
    return found, np.linalg.norm(among[found] - places, axis=1)
