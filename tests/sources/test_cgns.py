"""Each step of a CGNS file has its own zones, solutions and places."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import cgns
from tests.support.blocks import blocks_at
from tests.support.cgns import array, history, pointers, solution, velocity, zone
from tests.support.formats import box, scalar, vector
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

POINTS, _, CENTRES = box()


def check_steps(path, times, shown=None):
    case = open_case(path)
    assert [step.time for step in case.steps()] == times
    for step, time in zip(case.steps(), shown or times, strict=True):
        assert_allclose(blocks_at(case, step, "p")["Base/box"].values, scalar(CENTRES, time))
    return case


@pytest.mark.parametrize(
    "names",
    [
        {"Solution10": 3, "Solution8": 1, "Solution9": 2},
        {"start": 1, "middle": 2, "end": 3},
    ],
)
def test_without_pointers_solutions_go_by_their_numbers_or_their_order(names, tmp_path):
    solutions = [solution(name, time) for name, time in names.items()]
    solutions += [velocity(f"Nodes{time}", time) for time in (1, 2, 3)]
    solutions.append(solution("Constant", 9, field="distance"))
    path = cgns.write(tmp_path / "a.cgns", history([1, 2, 3]), zone("box", *solutions))
    case = check_steps(path, [1, 2, 3])
    for step in case.steps():
        found = case.read_points("Velocity", step, 0, np.arange(len(POINTS)))
        assert_allclose(found, vector(POINTS, step.time))
        assert_allclose(blocks_at(case, step, "distance")["Base/box"].values, scalar(CENTRES, 9))
    assert len({case.mesh_version(step) for step in case.steps()}) == 1


def test_solutions_may_be_named_after_their_iterations(tmp_path):
    solutions = [solution(f"It{n}", n) for n in (0, 20, 40)]
    listed = history([1, 2], array("IterationValues", np.int32([20, 40])))
    check_steps(cgns.write(tmp_path / "a.cgns", listed, zone("box", *solutions)), [1, 2], [20, 40])
    check_steps(cgns.write(tmp_path / "b.cgns", zone("box", *solutions)), [0, 20, 40])
    with pytest.raises(InputError, match=r"c\.cgns.*3 solutions for 2 steps.*FlowSolutionPointers"):
        open_case(cgns.write(tmp_path / "c.cgns", history([1, 2]), zone("box", *solutions)))


def test_one_solution_under_many_times_is_the_last(tmp_path):
    said = []
    path = cgns.write(tmp_path / "a.cgns", history([1, 2, 3]), zone("box", solution("S", 3)))
    with remarks_to(said.append):
        check_steps(path, [3])
    assert "holds one solution" in said[0]


def test_zone_pointers_give_each_step_its_own_zones(tmp_path):
    shapes = {"a": (1, 1, 1), "b": (2, 1, 1), "c": (2, 2, 1), "d": (3, 2, 1)}
    steps = {1: ["a", "Null"], 2: ["Base/b", "Base/c"], 3: ["d", "Null"]}
    times = {"a": 1, "b": 2, "c": 2, "d": 3}
    zones = [zone(n, solution("S", times[n], s), shape=s) for n, s in shapes.items()]
    listed = history([*steps], array("ZonePointers", cgns.characters([*steps.values()], 65)))
    case = open_case(cgns.write(tmp_path / "a.cgns", listed, *zones))
    for step in case.steps():
        found = blocks_at(case, step, "p")
        names = [name for name, time in times.items() if time == step.time]
        assert set(found) == {"patches/floor", *(f"Base/{name}" for name in names)}
        for name in names:
            assert_allclose(found[f"Base/{name}"].values, scalar(box(shapes[name])[2], step.time))


def test_grid_pointers_move_a_zone(tmp_path):
    listed = pointers(GridCoordinates=["Null", "Moved"], FlowSolution=["B", "A"])
    children = cgns.grid("Moved", shift=(5412345.001, 0, 0)), solution("A", 2), solution("B", 1)
    path = cgns.write(tmp_path / "a.cgns", history([1, 2]), zone("box", *children, listed))
    case = check_steps(path, [1, 2])
    assert [case.at(step).outline().bounds[0, 0] for step in case.steps()] == [0, 5412345.001]


@pytest.mark.parametrize("container", ["HDF5", "ADF"])
def test_rigid_motion_moves_a_zone_and_its_patches(container, tmp_path):
    path = cgns.turning(tmp_path / "a.cgns")
    if container == "ADF":
        packed = Path(__file__).with_name("written") / "turning.cgns.gz"
        path.write_bytes(gzip.decompress(packed.read_bytes()))
    case = check_steps(path, [1, 2, 3])
    x, y, z = CENTRES.T
    for step, places in zip(case.steps(), [(x, y), (2 - y, x - 1), (4 - x, -y)], strict=True):
        found, expected = blocks_at(case, step), np.stack([*places, z], axis=1)
        assert_allclose(found["Base/box"].centres, expected, atol=1e-12)
        assert_allclose(found["patches/floor"].centres, expected[:12] * [1, 1, 0], atol=1e-12)
    path.write_bytes(path.read_bytes()[:-5000])
    assert "cut short" in case.why_incomplete("p", step)


def test_rotations_are_about_x_first_and_in_radians_unless_the_file_says(tmp_path):
    said, turn = [], cgns.motion("m", (0, 0, 0), (0, 0, 0), (np.pi / 2, np.pi / 2, 0))
    with remarks_to(said.append):
        case = open_case(cgns.write(tmp_path / "a.cgns", zone("box", turn)))
    found = blocks_at(case, *case.steps())["Base/box"]
    assert_allclose(found.centres, CENTRES[:, [1, 2, 0]] * [1, -1, -1], atol=1e-12)
    assert "radians" in said[0]


def test_a_steady_file_gives_all_its_solutions(tmp_path):
    children = solution("Flow", 0), solution("Turbulence", 5, field="k")
    case = check_steps(cgns.write(tmp_path / "a.cgns", zone("box", *children)), [0])
    assert_allclose(blocks_at(case, *case.steps(), "k")["Base/box"].values, scalar(CENTRES, 5))
