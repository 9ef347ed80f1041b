"""PLOT3D's variants and names."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.formats import scalar, vector
from tests.support.parsed import blocks, points, times
from tests.support.plot3d import Variant
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

OVERFLOW = ["Gamma", "Species Density #1", "Turb Field Quant #1", "Turb Field Quant #2"]
VARIANTS = {
    "double": Variant(shift=5412345.001),
    "single, big-endian": Variant("f4", ">"),
    "plain, one block": Variant("f4", ">", 0, ((3, 4, 3),), is_counted=False),
    "plain, blanked": Variant("f8", "<", 0, has_blanks=True),
    "wide marks": Variant(mark=8),
    "split records": Variant(longest=100),
    "planes": Variant("f4", by_planes=True, has_blanks=True),
    "2D": Variant(shapes=((3, 4), (4, 4))),
    "2D, one counted block": Variant(shapes=((3, 4),)),
    "OVERFLOW": Variant(is_overflow=True),
    "text": Variant("text", shift=5412345.001),
    "text, 2D, blanked": Variant("text", shapes=((3, 4),), is_counted=False, has_blanks=True),
}


def check_values(case, variant, step, time):
    assert case.piece_count == len(variant.shapes)
    for piece, where in enumerate(variant.points()):
        labels, axes = np.arange(len(where)), len(variant.shapes[0])
        momentum = vector(where, time) * (np.arange(3) < axes)
        expected = {"Density": scalar(where, time), "Momentum": momentum}
        expected |= {
            "StagnationEnergy": where[:, 0],
            **{name: where[:, 1] + n for n, name in enumerate(OVERFLOW)},
            "Function1": where[:, 1],
        }
        for name in case.fields(step) & expected.keys():
            assert_allclose(case.read_points(name, step, piece, labels).squeeze(), expected[name])


@pytest.mark.parametrize("kind", VARIANTS)
def test_a_variant_is_told_from_the_files(kind, tmp_path):
    variant = VARIANTS[kind]
    variant.solution(tmp_path / "box.q")
    variant.functions(tmp_path / "box.fun")
    case = open_case(variant.grid(tmp_path / "box.xyz"))
    (step,) = case.steps()
    usual = {"Density", "Momentum", "StagnationEnergy", "Function0", "Function1"}
    assert case.fields(step) == usual | {
        *OVERFLOW * variant.is_overflow,
        *["IBlank"] * variant.has_blanks,
    }
    check_values(case, variant, step, 0)
    cells = sum(np.prod(np.subtract(shape, 1)) for shape in variant.shapes)
    assert case.outline().cells == cells - variant.has_blanks
    axes = len(variant.shapes[0])
    found = case.mesh(0).points[1:, :axes]
    assert np.array_equal(found, variant.points()[0][1:, :axes] + variant.shift)


@pytest.mark.parametrize(
    ("grid", "solution"),
    [
        ("combxyz.bin", "combq.bin"),
        ("wing_xyz.bin", "wing_q.bin"),
        ("wing.xyz.bin", "wing.q.bin"),
        ("plot3dg.bin", "plot3dq.bin"),
        ("grid.in", "q.save"),
        ("x.save", "q.save"),
    ],
)
def test_a_grid_and_its_solution_find_each_other(grid, solution, tmp_path):
    variant = Variant("f4", ">", 0)
    variant.grid(tmp_path / grid)
    variant.solution(tmp_path / solution)
    for name in (grid, solution, ""):
        case = open_case(tmp_path / name)
        assert "Density" in case.fields(*case.steps())
    check_values(case, variant, *case.steps(), 0)


@pytest.mark.parametrize(
    ("grid", "solution"), [("grid.xyz", "flow_{}.q"), ("grid.in", "q.{}"), ("xyz.bin", "t{}q.bin")]
)
def test_numbered_solutions_share_a_grid_and_have_their_times(grid, solution, tmp_path):
    Variant().grid(tmp_path / grid)
    for number in (90, 100, 110):
        Variant().solution(tmp_path / solution.format(number), number / 40)
    case = open_case(tmp_path)
    assert [step.time for step in case.steps()] == [2.25, 2.5, 2.75]
    assert len({case.mesh_version(step) for step in case.steps()}) == 1
    for step in case.steps():
        check_values(case, Variant(), step, step.time)


def test_each_solution_may_have_its_own_grid(tmp_path):
    for number in (1, 10):
        Variant(shift=number).grid(tmp_path / f"grid{number}.x")
        Variant().solution(tmp_path / f"flow{number}.q", number)
    case = open_case(tmp_path)
    assert [case.at(step).outline().bounds[0, 0] for step in case.steps()] == [1, 10]


def test_padding_passes_but_another_grid_does_not(tmp_path):
    variant = Variant("f4", ">", 0)
    path, solution = variant.grid(tmp_path / "box.xyz"), variant.solution(tmp_path / "box.q")
    solution.write_bytes(solution.read_bytes().ljust(2048, b"\0"))
    case = open_case(path)
    assert "Density" in case.fields(*case.steps())
    Variant(shapes=((4, 3, 3), (4, 4, 3))).solution(solution)
    with pytest.raises(InputError, match=r"box\.q: it is cut short, or not for the grid box\.xyz"):
        open_case(path)


@pytest.mark.parametrize(("real", "mark"), [("text", 0), *product(["f4", "f8"], [0, 4])])
def test_variants_of_the_same_size_are_told_apart(real, mark, tmp_path):
    """`1 3 4` may be one block of 3 × 4 points, or a plane of 1 × 3 × 4."""
    for shape, has_blanks in product([(3, 4), (1, 3, 4)], [False, True]):
        variant = Variant(real, "<", mark, (shape,), len(shape) == 2, has_blanks, shift=0.3)
        (block,) = blocks(variant.grid(tmp_path / f"{len(shape)}{has_blanks}.x"))
        expected = (variant.points()[0] + 0.3) * (np.arange(3) < len(shape))
        assert_allclose(points(block), expected, 1e-6)


def test_a_solution_alone_has_its_time_if_it_is_numbered(tmp_path):
    grid = Variant().grid(tmp_path / "wing.x")
    assert times(Variant().solution(tmp_path / "wing_20.q", 0.5)) == [0.5]
    Variant().solution(tmp_path / "wing.q", 3000)
    with remarks_to((said := []).append):
        assert times(grid) == [0]
    assert "3000" in said[0]


@pytest.mark.parametrize("source", ["      program wing\n", "c grid\n", "10    continue\n"])
def test_a_program_in_fortran_is_no_function_file(source, tmp_path):
    (tmp_path / "wing.f").write_text(source)
    Variant().solution(tmp_path / "wing.q")
    assert "Density" in blocks(Variant().grid(tmp_path / "wing.x"))[0].fields()
