"""The kernels that work on meshes, each against a plain NumPy twin."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import foam
from vizdask.fields import formula
from vizdask.mesh import gradient, hull, locator, topology, tracer
from vizdask.mesh.cut import cut
from vizdask.mesh.gauss import gauss_weights
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.measures import measure_faces
from vizdask.mesh.piece import CellSelection, merge_selections
from vizdask.mesh.planes import bounds_of
from vizdask.mesh.sparse import SparseMatrix
from vizdask.sources import open_case


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def mesh(tmp_path_factory):
    """Polyhedra with faces of many sizes. Those with x > 0.3 are skewed and warped."""
    fine = foam.hexes(np.linspace(0.25, 0.5, 3))
    extra = {point for cell in fine for face in cell.faces for point in face}
    coarse = foam.with_hole(foam.hexes(4), 0.25, 0.5)
    cells = fine + [foam.box(cell.centre - 1 / 8, cell.centre + 1 / 8, extra) for cell in coarse]
    case = foam.write_case(tmp_path_factory.mktemp("twins"), cells, {"p": lambda x, *_: x})
    read = foam.first_reader(open_case(case)).mesh(0)
    shifts = np.random.default_rng(1).uniform(-0.01, 0.01, read.points.shape)
    return replace(read, points=read.points + shifts * (read.points[:, :1] > 0.3))


def outline(mesh, face):
    return mesh.face_points[mesh.face_offsets[face] : mesh.face_offsets[face + 1]]


def sides(mesh, cell):
    return np.append(np.flatnonzero(mesh.owner == cell), np.flatnonzero(mesh.neighbour == cell))


def centres_and_areas(mesh, faces):
    found = []
    for corners in (mesh.points[outline(mesh, face)] for face in faces):
        arms = corners - corners.mean(axis=0)
        areas = np.cross(arms, following := np.roll(arms, -1, axis=0)) / 2
        shift = np.average((arms + following) / 3, 0, np.linalg.norm(areas, axis=1))
        found.append((corners.mean(axis=0) + shift, areas.sum(axis=0)))
    return np.swapaxes(found, 0, 1)


def matrix_of(random, rows, width):
    """Some rows are empty."""
    offsets = np.append(0, random.integers(0, 12, rows).cumsum())
    columns = random.integers(width, size=offsets[-1], dtype=np.int32)
    weights, owners = random.uniform(0.1, 1, len(columns)), np.arange(rows).repeat(np.diff(offsets))
    weights /= np.bincount(owners, weights)[owners]
    return SparseMatrix(offsets, columns, weights.astype(np.float32))


def dense(matrix, width):
    found, sizes = np.zeros((len(matrix), width)), np.diff(matrix.offsets)
    np.add.at(found, (np.arange(len(matrix)).repeat(sizes), matrix.columns), matrix.weights)
    return found


def test_faces_are_measured(mesh, random):
    faces = random.permutation(len(mesh.owner))[:101]
    found = measure_faces(mesh.points, mesh.face_offsets, mesh.face_points, faces)
    assert_allclose(found, centres_and_areas(mesh, faces), atol=1e-14)


def test_a_cell_has_the_same_centre_beside_any_others(mesh):
    found = topology.cell_centres(mesh, cells := np.arange(mesh.cell_count))
    for cell in cells:
        middles, areas = centres_and_areas(mesh, sides(mesh, cell))
        arms = middles - middles.mean(axis=0)
        shift = 0.75 * np.average(arms, 0, np.abs((arms * areas).sum(axis=1)))
        assert_allclose(found[cell], middles.mean(axis=0) + shift, atol=1e-14)
        assert_array_equal(topology.cell_centres(mesh, cells[[cell]])[0], found[cell])


def test_faces_are_found_by_their_marks(mesh, random):
    marks = random.choice(np.uint8([1, 2]), len(mesh.points), p=[0.9, 0.1])
    mixed = [len(set(marks[outline(mesh, face)])) == 2 for face in range(len(mesh.owner))]
    assert_array_equal(topology.faces_with(mesh, marks, 3), np.flatnonzero(mixed))


def test_cells_are_paired_with_each_of_their_points_once(mesh):
    points, places = topology.points_of_cells(mesh, cells := np.arange(0, mesh.cell_count, 2))
    for place, cell in enumerate(cells):
        own = np.concatenate([outline(mesh, face) for face in sides(mesh, cell)])
        assert_array_equal(np.sort(points[places == place]), np.unique(own))


def test_the_weights_at_inner_points_are_exponential_and_exact(mesh):
    around = topology.surroundings(mesh, 0, np.arange(len(mesh.points), dtype=np.int32))
    weights = dense(point_stencil([around], mesh.points).matrix, len(around.centres))
    for point in np.flatnonzero((np.abs(mesh.points - 0.5) < 0.4).all(axis=1)):
        assert_allclose(weights[point] @ around.centres, mesh.points[point], atol=1e-6)
        taken = np.sort(around.columns[around.rows == point])
        terms, logs = (
            np.c_[around.centres[taken], np.ones(len(taken))],
            np.log(weights[point, taken]),
        )
        assert_allclose(terms @ np.linalg.lstsq(terms, logs, rcond=None)[0], logs, atol=1e-5)


def test_the_weights_of_gauss(mesh):
    cells, count = np.arange(mesh.cell_count), mesh.cell_count
    offsets, faces = topology.faces_of_cells(mesh, cells)
    middles, areas = centres_and_areas(mesh, range(len(mesh.owner)))
    centres = np.concatenate([topology.cell_centres(mesh, cells), middles])
    columns = gradient._across(mesh, cells, offsets, faces)
    found = gauss_weights(mesh, cells, offsets, faces, columns, cells.astype(np.int32), centres)
    far_side = np.append(mesh.neighbour, count + np.arange(len(mesh.neighbour), len(mesh.owner)))
    for cell in cells:
        is_owned = mesh.owner[own := sides(mesh, cell)] == cell
        arms = centres[np.where(is_owned, far_side[own], mesh.owner[own])] - centres[cell]
        outwards = areas[own] * np.where(is_owned, 1, -1)[:, None]
        near = (outwards * (middles[own] - centres[cell])).sum(axis=1)
        shares = (near / (outwards * arms).sum(axis=1)).clip(0.01, 1)
        plain = outwards * shares[:, None] / (near.sum() / 3)
        exact = plain.T + (np.eye(3) - plain.T @ arms) @ np.linalg.pinv(arms)
        assert_allclose(found[offsets[cell] : offsets[cell + 1]], exact.T, atol=1e-5)


@pytest.mark.parametrize("width", [1, 3, 4, 9])
def test_gradients_are_sums_of_differences(width, random):
    lists, values = matrix_of(random, 20, 30), random.normal(size=(30, width))
    weights = random.normal(size=(len(lists.columns), 3)).astype(np.float32)
    own = random.integers(30, size=20, dtype=np.int32)
    normals, arms = np.float32([[0, 0, 1], [0, 1, 0]]), np.array([[0.1, 0.5, 0.2]])
    owners = np.flatnonzero(np.diff(lists.offsets))[:2]
    target = CellSelection(0, 20, (), np.arange(20), np.arange(2), owners, normals)
    rows = gradient._Rows(np.arange(20), own, lists.offsets, lists.columns, weights)
    stencil = gradient.GradientStencil((), (rows,), target, np.array([1]), np.int32([[4, 5]]), arms)
    wanted = np.full((22, 3, width), np.nan)
    for row, (start, end) in enumerate(itertools.pairwise(lists.offsets)):
        if end > start:
            wanted[row] = weights[start:end].T @ (
                values[lists.columns[start:end]] - values[own[row]]
            )
    wanted[20:] = wanted[owners]
    wanted[21, 1] += (values[5] - values[4] - arms[0] @ wanted[21]) / 0.5
    assert_allclose(stencil.apply(values), wanted.reshape(22, -1), atol=1e-5)


@pytest.mark.parametrize("width", [1, 3, 6])
def test_matrices_are_applied(width, random):
    matrix, values = matrix_of(random, 40, 30), random.normal(size=(30, width))
    wanted = np.where(np.diff(matrix.offsets)[:, None], dense(matrix, 30) @ values, np.nan)
    assert_allclose(matrix.apply(values), wanted, atol=1e-5)


def test_a_product_lacks_the_rows_that_take_an_empty_one(random):
    outer, inner = matrix_of(random, 40, 30), matrix_of(random, 30, 25)
    is_known = dense(outer, 30) @ (np.diff(inner.offsets) == 0) == 0
    wanted = dense(outer, 30) @ dense(inner, 25) * is_known[:, None]
    assert_allclose(dense(product := outer.after(inner, 25), 25), wanted, atol=1e-6)
    assert len(product.columns) == np.count_nonzero(wanted)


def test_a_cut_has_a_corner_on_each_edge_that_it_crosses(mesh, random):
    height = random.normal(size=len(mesh.points))
    found, (edges, faces) = cut(mesh, height), topology.rings(mesh, np.arange(len(mesh.owner)))
    crosses = (height[edges] >= 0).sum(axis=1) == 1
    edges, faces = np.take_along_axis(edges, height[edges].argsort(), 1)[crosses], faces[crosses]
    ends, numbers = np.unique(edges, axis=0, return_inverse=True)
    assert_array_equal(found.ends, ends)
    (low, high), (start, end) = height[ends.T, None], mesh.points[ends.T]
    assert_allclose(found.polygons.corners, (start * high - end * low) / (high - low), atol=1e-14)
    assert (np.diff(found.polygons.hubs) >= 0).all()
    for polygon, cell in enumerate(found.cells):
        rims = found.polygons.rims[found.polygons.hubs == polygon]
        wanted = np.sort(numbers.ravel()[np.isin(faces, sides(mesh, cell))])
        assert_array_equal(np.sort(rims, axis=None), wanted)


def test_a_velocity_is_worked_out_where_it_is_met(mesh, random):
    cells, positions = locator.Cells.of(mesh), random.uniform(0.05, 0.95, (30, 3))
    places = locator.find(cells, positions)
    from_points = dense(places.from_points(cells), len(mesh.points))
    assert_allclose(from_points @ mesh.points, positions, atol=1e-6)
    stored = random.normal(size=mesh.points.shape)
    order = random.permutation(len(stored))
    velocity = tracer.Velocity.of(cells, SparseMatrix.picking(order), stored)
    for tetrahedron, weights, wanted in zip(*places, from_points @ stored[order], strict=True):
        place = (*tetrahedron.tolist(), tuple(weights.tolist()))
        direction, speed = tracer._heading(cells, velocity, place, 1.0)
        assert_allclose(np.multiply(direction, speed), wanted, atol=1e-5)
    assert_array_equal(np.flatnonzero(velocity.has_hub), np.unique(places.tetrahedra[:, 0]))


@pytest.mark.parametrize("count", [1, 17, 3000])
def test_the_outermost_points_and_the_bounds(count, random):
    points = random.normal(size=(count, 3)).cumsum(axis=0)
    wanted = points[np.unique((points @ hull._DIRECTIONS).argmax(axis=0))]
    assert_array_equal(hull.outermost(points), wanted)
    assert_array_equal(bounds_of(points), [points.min(axis=0), points.max(axis=0)])


def test_selections_are_merged(random):
    parts = [np.unique(random.integers(50, size=size)) for size in (30, 0, 20)]
    merged, rows = merge_selections([CellSelection.of_points(0, part) for part in parts])
    assert_array_equal(merged.cells, np.unique(np.concatenate(parts)))
    for part, own in zip(parts, rows, strict=True):
        assert_array_equal(merged.cells[own], part)


def test_a_formula_is_evaluated_in_blocks(random, monkeypatch):
    monkeypatch.setattr(formula, "_ROWS_AT_ONCE", 8)
    tensors = random.normal(size=(21, 3, 3))
    expression = formula.Expression(("Mult", ("qcriterion", ("field", "g")), ("field", "a")))
    found = expression.evaluate({"g": tensors.reshape(-1, 9), "a": np.full((1, 1), -2)})
    assert_allclose(found[:, 0], np.einsum("nij,nji->n", tensors, tensors))
