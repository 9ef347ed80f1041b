"""Gradients, and the functions of them, against formulas."""

import re

import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import vtkImageData

from tests.support import foam, formats
from tests.support.campaigns import VARIANT, render, unit_square, values
from vizdask.errors import InputError
from vizdask.sources.openfoam.reader import FoamReader

RIGHT, UP = unit_square()
SQUARE = {"camera": "top", "region": {"x": [0, 1], "y": [0, 1]}}
SLOPES = np.array([[1.0, -2, 3], [5, 0.5, -1], [-4, 2, 7]])  # [i, j] is ∂U_j/∂x_i
LINEAR = {
    "U": lambda x, y, z, t: tuple(10 + np.stack([x, y, z], axis=1) @ SLOPES[:, j] for j in range(3))
}
SHEET = [((5, 4, 1), 0), ((4, 3, 1), 0.5)]  # its points and its cells
STRAIN, SPIN = (SLOPES + SLOPES.T) / 2, (SLOPES - SLOPES.T) / 2
EXPECTED = {
    "grad(U).xy": -2,
    "grad(U.z).y": -1,
    "grad(2 * U.x + U.y).z": -6,
    "div(U)": 8.5,
    "curl(U).z": -7,
    "qcriterion(U)": ((SPIN**2).sum() - (STRAIN**2).sum()) / 2,
    "lambda2(U)": np.linalg.eigvalsh(STRAIN @ STRAIN + SPIN @ SPIN)[1],
    "strainrate(U)": np.sqrt(2 * (STRAIN**2).sum()),
}


def skewed_tetrahedra():
    random, moved = np.random.default_rng(5), {}

    def shaken(point):
        inner = ~np.isin(point, (0, 1))
        return moved.setdefault(point, tuple(point + inner * random.uniform(-0.06, 0.06, 3)))

    cells = [[list(map(shaken, face)) for face in cell.faces] for cell in foam.tetrahedra(4)]
    return [foam.Cell(np.mean(faces, axis=(0, 1)), faces) for faces in cells]


MESHES = {
    "skewed": skewed_tetrahedra,
    "refined": foam.hanging_nodes,
    "stretched": lambda: foam.hexes([0, 0.001, 0.01, 0.3, 1], [0, 0.2, 0.9, 1], 3),
}


def eighths(centre):
    return (centre > 0.44) @ [1, 2, 4]


def formulas(texts):
    return {f"v{n}": {"expr": text, "range": [0, 1]} for n, text in enumerate(texts)}


def assert_constant(folder, views, expected, tolerance=2e-4):
    for view in views:
        for number, (text, value) in enumerate(expected.items()):
            drawn = values(folder, f"{view}/v{number}")
            assert np.isfinite(drawn).mean() > 0.1
            error = np.nanmax(np.abs(drawn - value))
            assert error < tolerance * max(abs(value), 1), (view, text, error)


@pytest.mark.parametrize("piece_of", [None, eighths], ids=["whole", "in pieces"])
@pytest.mark.parametrize("mesh", MESHES)
def test_a_linear_field_is_exact_up_to_the_walls_and_across_pieces(mesh, piece_of, tmp_path):
    foam.write_case(tmp_path / "case", MESHES[mesh](), LINEAR, piece_of=piece_of)
    views = {
        "cut": {"slice": {"z": 0.45}},
        "cells": {"slice": {"y": 0.41}, "interpolate": "flat"},
        "walls": {"surface": "*"},
    }
    render(tmp_path, case="case", variables=formulas(EXPECTED), views=views, formats="npy")
    assert_constant(tmp_path, views, EXPECTED)


def test_a_linear_field_is_exact_on_the_examples_snapped_polyhedra(tmp_path):
    expected = {"grad(2*x - 3*y + 5*z + 0*p).y": -3, "div(vector(x, 2*y, 4*z + 0*p))": 7}
    views = {"cut": {"slice": {"z": 1.01}}, "walls": {"surface": ["body", "floor"]}}
    render(tmp_path, case=VARIANT, times="last", variables=formulas(expected), views=views)
    assert_constant(tmp_path, views, expected)


@pytest.mark.parametrize("kind", [formats.vtu, formats.pvtu])
def test_cell_and_point_fields_of_other_formats_have_gradients(kind, tmp_path):
    expected = {"grad(p).y": 10, "grad(p + 2*x).x": 3, "grad(U).zy": -2, "grad(U.z + 2*x).x": 5}
    views = {"cut": {"slice": {"z": 0.7}}, "walls": {"surface": "*"}}
    render(tmp_path, case=kind(tmp_path), variables=formulas(expected), views=views)
    assert_constant(tmp_path, views, expected)


def test_a_variable_of_places_serves_cell_and_point_fields(tmp_path):
    expected = {"z": 0.1, "grad(2*r + U.z).x": 5, "grad(2*r + p).x": 3}
    variables, view = formulas(expected) | {"r": {"expr": "x"}}, {"slice": {"z": 0.1}}
    render(tmp_path, case=formats.vtu(tmp_path), variables=variables, views={"v": view})
    assert_constant(tmp_path, ["v"], expected)


def test_planar_data_has_gradients_in_its_plane(tmp_path):
    image = vtkImageData()
    image.SetDimensions(5, 4, 1)
    image.SetSpacing(1, 0.001, 1)
    points, centres = (formats.lattice(*each) * [1, 0.001, 0] for each in SHEET)
    case = formats.save(formats.with_fields(image, points, centres), tmp_path / "plane.vti")
    expected = {"grad(p).x": 1, "grad(p).y": 10, "grad(p).z": 0, "curl(U).z": -1, "grad(U).xz": 3}
    view = {"slice": {"z": 0}, "region": {"x": [1, 1.003], "y": [0, 0.003]}}
    render(tmp_path, case=case, variables=formulas(expected), views={"v": view})
    assert_constant(tmp_path, ["v"], expected)


def test_a_profile_has_no_stripe_along_a_cyclic_patch(tmp_path):
    fields = {"U": lambda x, y, z, t: (y ** (1 / 7), 0 * y, 0 * y)}
    boundary = foam.write_case(tmp_path, foam.hexes(4), fields) / "constant/polyMesh/boundary"
    boundary.write_text(
        re.sub(r"([xz]m..) \{ type patch", r"\1 { type cyclic", boundary.read_text())
    )
    view = SQUARE | {"slice": {"z": 0.1}, "interpolate": "flat"}
    render(tmp_path, case=".", variables=formulas(["div(U)", "curl(U).z"]), views={"v": view})
    np.testing.assert_allclose(values(tmp_path, "v/v0"), 0, atol=1e-5)
    assert np.ptp(values(tmp_path, "v/v1"), axis=1).max() < 1e-5


def test_a_curved_field_has_the_same_derivatives_in_pieces_as_whole(tmp_path):
    fields = {"U": lambda x, y, z, t: (np.sin(3 * y) * z, np.cos(2 * x + z), x * y * y)}
    variables = formulas(["curl(U)", "div(grad(U.x))"]) | {"Q": {"expr": "qcriterion(U)"}}
    views = {"cut": {"slice": {"z": 0.45}}, "core": {"iso": {"Q": 0.3}, "variables": "v0"}}
    for name, piece_of in {"whole": None, "split": eighths}.items():
        foam.write_case(tmp_path / name / "case", foam.hanging_nodes(), fields, piece_of=piece_of)
        render(tmp_path / name, case="case", variables=variables, views=views)
    for name in ("cut/v0", "cut/v1", "cut/Q", "core/v0"):
        whole, split = (values(tmp_path / case, name) for case in ("whole", "split"))
        assert np.nanstd(whole) > 0.05
        np.testing.assert_allclose(split, whole, atol=2e-4)
    assert not list(tmp_path.rglob("*.scan"))


def test_q_agrees_with_openfoams_on_the_example(tmp_path):
    variables = {"ours": {"expr": "qcriterion(U)"}, "Q": {}}
    view = {"slice": {"z": 1.01}, "region": {"x": [-2, 8], "y": [-3, 3]}, "interpolate": "flat"}
    render(tmp_path, case=VARIANT, times="last", variables=variables, views={"v": view})
    ours, theirs = values(tmp_path, "v/ours"), values(tmp_path, "v/Q")
    assert np.nansum(np.abs(ours - theirs)) < 0.1 * np.nansum(np.abs(theirs))


def test_second_derivatives_place_time_and_the_normal(tmp_path):
    fields = {"p": lambda x, y, z, t: x * x + 2 * y * y}
    foam.write_case(tmp_path / "case", foam.hexes(12), fields, ["2"])
    variables = formulas(["div(grad(p))", "x + 10*y + z*t", "normal.z", "(p * normal).z - p"])
    views = {"cut": SQUARE | {"slice": {"z": 0.4}}, "lid": SQUARE | {"surface": "zmax"}}
    views["floor"] = SQUARE | {"slice": {"z": 0}}
    render(tmp_path, case="case", variables=variables, views=views)
    inner = np.s_[20:44, 20:44]
    np.testing.assert_allclose(values(tmp_path, "cut/v0")[inner], 6, atol=1e-3)
    place = RIGHT + 10 * UP + 0.8
    np.testing.assert_allclose(values(tmp_path, "cut/v1"), place, atol=1e-4)
    for view in ("cut", "floor", "lid"):
        np.testing.assert_allclose(values(tmp_path, f"{view}/v2"), 1, atol=1e-6)
    np.testing.assert_allclose(values(tmp_path, "lid/v3"), 0, atol=1e-6)


def test_a_slice_of_a_gradient_reads_only_the_pieces_near_it(tmp_path, monkeypatch):
    cells = foam.hexes(2, 2, 16)
    foam.write_case(tmp_path / "case", cells, LINEAR, piece_of=lambda centre: centre[2] * 8)
    pieces, read = set(), FoamReader.read

    def counted(self, field, step, selection):
        pieces.add(selection.piece)
        return read(self, field, step, selection)

    monkeypatch.setattr(FoamReader, "read", counted)
    render(
        tmp_path, case="case", variables=formulas(["div(U)"]), views={"v": {"slice": {"z": 0.4}}}
    )
    assert {3} <= pieces <= {2, 3, 4}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("grad(wallShearStress)", "'wallShearStress' has values only on walls"),
        ("curl(p)", "curl takes a vector"),
        ("grad(grad(U))", "a scalar or a vector"),
        ("grad(normal.x)", "a gradient needs a field"),
    ],
)
def test_a_gradient_that_cannot_be_taken_is_refused_with_its_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        render(tmp_path, case=VARIANT, variables=formulas([text]))
