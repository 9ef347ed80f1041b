"""Decomposition leaves no trace in iso-surfaces or patch surfaces."""

from collections import Counter

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import pixels, render, stored_geometries, values

FIELDS = {"r": lambda x, y, z, t: np.sqrt((x - 0.5) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2)}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder, cells = tmp_path_factory.mktemp("cubes"), foam.hexes(16)
    return [
        foam.write_case(folder / "whole", cells, FIELDS),
        foam.write_case(folder / "split", cells, FIELDS, piece_of=lambda c: (c > 0.44) @ [1, 2, 4]),
    ]


def test_an_iso_surface_of_eight_pieces_is_closed_and_as_large_as_that_of_one(cases, tmp_path):
    areas = []
    for case in cases:
        render(tmp_path / case.name, case=case, variables="r", views={"v": {"iso": {"r": 0.3}}})
        (geometry,) = stored_geometries(tmp_path / case.name)
        polygons, _ = geometry.layer(0).polygons()
        vertices, triangles = polygons.triangles()
        hub, one, other = vertices[triangles.T]
        area = np.linalg.norm(np.cross(one - hub, other - hub), axis=1).sum() / 2
        edges = Counter(map(tuple, polygons.rims.tolist()))
        assert all(edges[end, start] == count for (start, end), count in edges.items())
        areas.append(area)
    assert areas[1] == pytest.approx(areas[0], rel=1e-6)
    assert areas[0] == pytest.approx(4 * np.pi * 0.3**2, rel=0.05)


def test_pictures_show_neither_cracks_nor_the_faces_between_pieces(cases, tmp_path):
    inside = {"position": [0.1, 0.1, 0.2], "target": [1, 1, 1], "projection": "perspective"}
    views = {"iso": {"iso": {"r": 0.3}}, "room": {"surface": "*", "camera": inside}}
    for case in cases:
        variables = {"r": {"range": [0, 1]}}
        keys = {"case": case, "variables": variables, "views": views, "size": [200, 200]}
        render(tmp_path / case.name, threads=2, **keys)
    for view in views:
        whole, split = (pixels(tmp_path / case.name, f"{view}/r") for case in cases)
        assert whole.std() > 10
        np.testing.assert_allclose(split, whole, atol=2)


def test_fine_cells_at_map_coordinates_keep_their_points_on_a_seam(tmp_path):
    ys, fields = 5412345 + np.arange(9) / 2**12, {"f": lambda x, y, z, t: (y - 5412345) * 2**9}
    for name, piece_of in {"whole": None, "split": lambda c: c[0] > 2**-10}.items():
        cells = foam.hexes(np.arange(5) / 2**11, ys, [0, 2**-10, 2**-9])
        foam.write_case(tmp_path / name / "case", cells, fields, piece_of=piece_of)
        render(tmp_path / name, case="case", variables="f", views={"v": {"slice": {"z": 8e-4}}})
    whole, split = (values(tmp_path / name, "v/f") for name in ("whole", "split"))
    assert np.nanstd(whole) > 0.2
    np.testing.assert_allclose(split, whole, atol=1e-4)
