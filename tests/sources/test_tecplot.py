"""Tecplot's records, numbers, zones and steps."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from tests.support.formats import CELLS, TIMES, box, scalar, text, words
from tests.support.parsed import assert_field, blocks, fuzz_folder, points, times, volumes
from tests.support.tecplot import KINDS, NAMES, as_binary, as_text, zone
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to
from vizdask.sources.vtk.cells import cells_of

FORMS = pytest.mark.parametrize("write", [as_text, as_binary])
SQUARE = "0 1 0 1  0 0 1 1"  # X and Y, one after the other
BY_POINT = "0 0 5\n1 0 6\n0 1 7\n1 1 8"
ALL_RECORDS = f"""\ufeff# written by hand
Title = "a \\"ZONE\\" of 3*4"
FileType = Full
DATASETAUXDATA Common.Incompressible="TRUE"
Variables = X, Y f
VARAUXDATA 3 unit = "m/s"
TEXT X=1, Y=2, T="ZONE I=7"
CUSTOMLABELS "a", "b"
zone t='first one', i = 2 j=2 c=RED dt=(double, double single) f=point auxdata a.b="1, 2"
{BY_POINT} DATASETAUXDATA late="yes"
GEOMETRY X=0 Y=0 T=LINE
1
2
0 0 1 1
ZONE T=second I=3, J=1, F=FEPOINT, ET=TRIANGLE
2,0,5, 3,0,6, 2,1,7 # a comment
1 2 3"""


def plate(tmp_path, header, numbers, names="X Y f"):
    return text(tmp_path / "a.dat", f"VARIABLES = {names}", f"ZONE {header}", numbers)


def values(block, name="f"):
    return block.values(name, block.fields()[name].association).ravel().tolist()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0.8D-03 0.8-103 0.8E-103 -.8d+2", [0.8e-3, 0.8e-103, 0.8e-103, -80]),
        ("0.8+103, +1., 1e2,\r\n7", [0.8e103, 1, 100, 7]),
        ("3*0.5 2", [0.5, 0.5, 0.5, 2]),
        ("2*-1.5D0, 2*0.1-100", [-1.5, -1.5, 1e-101, 1e-101]),
        ("1.0E+00-2.0E+00-3.5-400.5", [1, -2, -3.5, -400.5]),
        ("NaN\n-Infinity -1.#IND00e+000\n1.#INF", [np.nan, -np.inf, np.nan, np.inf]),
    ],
)
def test_numbers_are_read_as_fortran_and_c_write_them(written, meant, tmp_path):
    (block,) = blocks(plate(tmp_path, "I=2 J=2 F=BLOCK", f"{SQUARE}\n{written}"))
    np.testing.assert_array_equal(values(block), meant)


@pytest.mark.parametrize(
    ("header", "numbers", "words"),
    [
        ("I=2 J=2 F=BLOCK", f"{SQUARE}\n1 2 ***** 4", r"a.dat:4: '\*+' is not a number"),
        ("I=2 J=2 F=BLOCK", f"{SQUARE}\n1 2 0.3x 4", "a.dat:4: .*0.3x"),
        ("I=2 J=2 F=BLOCK", f"{SQUARE}\n1 2 3", "a.dat:2: .*has 11 numbers and needs 12"),
        ("I=2 J=2 F=BLOCK", f"{SQUARE}\n1 2 3 4 5", "has 13 numbers and needs 12"),
        ("I=99999 J=99999 F=BLOCK", "9999999999*0", "not a repeat that fits"),
        ("N=4 E=1 ZONETYPE=FEMIXED", BY_POINT, "a.dat:2: .*'MIXED'"),
        ("N=4 E=1 F=FEPOINT", f"{BY_POINT}\n0 1 3 2", "zone 1, cells refer to points other"),
        ("I=2 J=2 VARSHARELIST=([1]=1)", BY_POINT, "does not come before"),
        ("I=2 J=2 F=POINT VARLOCATION=([3]=CELLCENTERED)", BY_POINT, "need DATAPACKING=BLOCK"),
    ],
)
def test_what_cannot_be_right_is_refused_with_its_place(header, numbers, words, tmp_path):
    with pytest.raises(InputError, match=words):
        blocks(plate(tmp_path, header, numbers))


def test_all_records_may_stand_around_the_zones(tmp_path):
    with remarks_to((said := []).append):
        first, second = blocks(text(tmp_path / "a.tec", ALL_RECORDS))
    assert (first.name, values(first)) == ("first one", [5, 6, 7, 8])
    assert (second.name, values(second), points(second)[1, 0]) == ("second", [5, 6, 7], 3)
    assert not said


@pytest.mark.parametrize(
    "locations",
    [
        "([1,2]=NODAL,[3-4]=CELLCENTERED)",
        "( [3, 4] = CellCentered )",
        "([3]=CELLCENTERED\n[4]=CELLCENTERED)",
        "(NODAL, NODAL, CELLCENTERED, CELLCENTERED)",
    ],
)
def test_variables_lie_where_the_zone_says(locations, tmp_path):
    header = f"I=2 J=2 DATAPACKING=BLOCK VARLOCATION={locations}"
    (block,) = blocks(plate(tmp_path, header, f"{SQUARE} 5 6", "X Y f g"))
    assert [block.values(name, "cell").tolist() for name in "fg"] == [[[5]], [[6]]]


@pytest.mark.parametrize(
    ("names", "corner", "field"),
    [
        ('"X [m]" "Y [m]" "p (Pa)"', [1, 1, 0], "p [Pa]"),
        ('x/c y/c "u/U (-)"', [1, 1, 0], "u_U [-]"),
        ("X [m], Y [m], RE(CP)", [1, 1, 0], "RE[CP]"),
        ("CoordinateX CoordinateZ f", [1, 0, 1], "f"),
        ('"x/c" "y/c" "y+"', [1, 1, 0], "y+"),
        ("'T' 'x-coordinate' 'Y(M)'", [1, 8, 0], "T"),
        ("r theta f", [1, 1, 0], "f"),
    ],
)
def test_coordinates_are_known_by_their_names(names, corner, field, tmp_path):
    with remarks_to((said := []).append):
        (block,) = blocks(plate(tmp_path, "I=2 J=2 F=POINT", BY_POINT, names))
    assert (points(block)[3].tolist(), list(block.fields())) == (corner, [field])
    assert bool(said) == names.startswith("r")


@pytest.mark.parametrize(
    "names",
    ["x/D y/D Y(O2)", "CoordinateX CoordinateY X[H2O]", "x r Y(CO2)", "x/c y/c Y", "X(nd) Y(nd) f"],
)
def test_a_mass_or_mole_fraction_is_no_coordinate(names, tmp_path):
    (block,) = blocks(plate(tmp_path, "I=2 J=2 F=POINT", BY_POINT, names))
    assert points(block)[3].tolist() == [1, 1, 0]
    assert block.values(*block.fields(), "point").ravel().tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize("axes", ["x r", "r z", "x(m) r(m)", "X(nd) Y(nd)"])
def test_both_fractions_of_one_species_are_no_coordinates(axes, tmp_path):
    numbers = f"{SQUARE} 5 6 7 8 1 2 3 4"
    (block,) = blocks(plate(tmp_path, "I=2 J=2 F=BLOCK", numbers, f"{axes} X(O2) Y(O2)"))
    assert (points(block)[3].tolist(), list(block.fields())) == ([1, 1, 0], ["X[O2]", "Y[O2]"])


@pytest.mark.parametrize("numbers", [BY_POINT, "0 1 0 1\n0 0 1 1\n5 6 7 8"])
def test_the_lines_tell_a_packing_that_is_not_named(numbers, tmp_path):
    assert values(*blocks(plate(tmp_path, "I=2 J=2", numbers))) == [5, 6, 7, 8]


def test_old_zones_may_number_their_points_and_duplicate_the_zone_before(tmp_path):
    first = "0 0 0 40\n1 0 0 30\n0 1 0 20\n0 0 6 10\n40 30 20 10"
    second = "ZONE N=4 E=1 F=FEPOINT ET=TETRAHEDRON D=(1,2,4,FECONNECT)\n0 0 0 12"
    header = "N=4 E=1 F=FEPOINT ET=TETRAHEDRON NV=4"
    found = blocks(plate(tmp_path, header, f"{first}\n{second}", "X Y Z n"))
    assert [volumes(block)[0] for block in found] == pytest.approx([1, 2])


@FORMS
@pytest.mark.parametrize(("offset", "size"), [(5412345.0, 0.1), (1.0, 1e-9)])
def test_coordinates_keep_their_digits(write, offset, size, tmp_path):
    written = zone("ordered")
    written.values[:3] = [offset + size * axis for axis in written.values[:3]]
    (block,) = blocks(write(tmp_path / "a.plt", [written]))
    np.testing.assert_array_equal(points(block).T, written.values[:3])


@pytest.mark.parametrize(
    ("write", "keys"),
    [
        *((as_text, {}), (as_binary, {}), (as_binary, {"order": ">", "is_padded": True})),
        *((as_binary, {"version": version}) for version in (102, 107, 111, 191)),
    ],
)
def test_each_type_of_zone_gives_its_cells_and_values(write, keys, tmp_path):
    kinds = list(KINDS)[: 4 if keys.get("version", 112) > 110 else 2]
    zones = [zone(kind, shift=(4 * n, 0, 0), title=kind) for n, kind in enumerate(kinds)]
    found = blocks(write(tmp_path / "a.plt", zones, **keys))
    assert [block.name for block in found] == kinds
    for block in found:
        assert_field(block, "p")
        assert_field(block, "q")
        if block.name == "polygon":
            ring = points(block)[cells_of(block).corners.items].reshape(12, 4, 3)
            assert abs(ring - np.roll(ring, 1, axis=1)).sum() == 48  # no edge is a diagonal
        else:
            np.testing.assert_allclose(volumes(block), np.ones(CELLS))


def test_version_75_packs_by_point_and_repeats_variables(tmp_path):
    def pack(*items):
        return b"".join(struct.pack("<f" if isinstance(n, float) else "<i", n) for n in items)

    corners, cells, _ = box()
    head = pack(1, 0, 4, *(code for name in b"XYZq" for code in (name, 0)))
    head += pack(299.0, 0, 3, -1, len(corners), CELLS, 3) * 2 + pack(357.0)
    rows = np.c_[corners, scalar(corners)].ravel().tolist()
    first = pack(299.0, 0, 1, 1, 1, 1, *rows, 0, *(cells + 1).ravel().tolist())
    second = pack(299.0, 3, 1, 2, 3, 1, 1, 1, 1, *scalar(corners, 2).tolist(), 1)
    (tmp_path / "a.plt").write_bytes(b"#!TDV75 " + head + first + second)
    for block, time in zip(blocks(tmp_path / "a.plt"), (0, 2), strict=True):
        assert_field(block, "q", time)
        np.testing.assert_allclose(volumes(block), 1)


def sharing(kind="brick"):
    """Each step shares the mesh of the one before, and the last has no q."""
    zones = [zone(kind, time) for time in TIMES]
    for number, each in enumerate(zones[1:], 1):
        each.shared, each.cells_from = dict.fromkeys((1, 2, 3), number), number
    zones[2].passive = (4,)
    return zones


@FORMS
@pytest.mark.parametrize("kind", ["brick", "polyhedron"])
def test_steps_may_share_their_mesh_and_leave_variables_passive(write, kind, tmp_path):
    path = write(tmp_path / "a.plt", sharing(kind))
    assert times(path) == list(TIMES)
    for step, time in enumerate(TIMES):
        (block,) = blocks(path, step)
        assert_field(block, "p", time)
        assert ("q" in block.fields()) == (step < 2)


def test_a_binary_file_opens_as_a_case_whose_shared_mesh_is_static(tmp_path):
    case = open_case(as_binary(tmp_path / "a.plt", sharing()).parent)
    assert [step.time for step in case.steps()] == list(TIMES)
    assert len({case.mesh_version(step) for step in case.steps()}) == 1
    assert ["q" in case.fields(step) for step in case.steps()] == [True, True, False]
    assert case.extremes("p", case.steps()[1]) == (2055.625, 2178.625)
    (tmp_path / "a.plt").write_bytes((tmp_path / "a.plt").read_bytes()[:-4])
    assert "cut short" in case.why_incomplete("p", case.steps()[2])


@FORMS
def test_strands_last_from_their_first_time_to_their_last(write, tmp_path):
    zones = [zone("ordered", 7.0, strand=0, title="wall")]
    zones += [zone("ordered", time, strand=1, title="fine") for time in (4.0, 3.0, 2.0, 1.0)]
    zones += [zone("ordered", time, strand=2, title=f"at {time}") for time in (1.0, 3.0)]
    path = write(tmp_path / "a.plt", zones)
    shown = [[values(block, "q")[0] // 1000 for block in blocks(path, step)] for step in range(4)]
    assert times(path) == [1, 2, 3, 4]
    assert shown == [[7, 1, 1], [7, 2, 1], [7, 3, 3], [7, 4]]
    assert [block.name for block in blocks(path)] == ["zone0", "zone1", "zone2"]


@FORMS
def test_zones_of_steps_are_numbered_in_the_order_of_the_file(write, tmp_path):
    first = [zone("ordered", 1.0, strand=5), zone("brick", 7.0, strand=0)]
    later = [zone("polygon", 1.0, strand=2), zone("polygon", 2.0, strand=2)]
    path = write(tmp_path / "a.plt", [*first, *later, zone("ordered", 2.0, strand=5)])
    for step in (0, 1):
        kinds = [(block.data.GetCellType(0), block.name) for block in blocks(path, step)]
        assert kinds == [(12, "zone0"), (12, "zone1"), (7, "zone2")]
        assert values(blocks(path, step)[1], "q")[0] // 1000 == 7


def test_a_zone_without_sizes_is_left_out_with_a_note(tmp_path):
    path = plate(tmp_path, "I=2 J=2 F=POINT", f'{BY_POINT}\nZONE T="next"\n{BY_POINT}')
    with remarks_to((said := []).append):
        assert len(blocks(path)) == 1
    assert said == [f"{path}: zones that give no I, J or K are lines, and are left out."]


def test_numbered_files_take_their_solution_times(tmp_path):
    for number, time in enumerate(["0.5D0", "2.5-001", "1E1"]):
        path = plate(tmp_path, f"I=2 J=2 STRANDID={number} SOLUTIONTIME={time}", BY_POINT)
        path.rename(tmp_path / f"flow{number}.dat")
    assert [step.time for step in open_case(tmp_path).steps()] == [0.25, 0.5, 10]


def test_zones_that_look_like_steps_without_times_are_pointed_out(tmp_path):
    path = plate(tmp_path, "I=2 J=2", f"{BY_POINT}\nZONE I=2 J=2\n{BY_POINT}")
    with remarks_to((said := []).append):
        assert (times(path), len(blocks(path))) == ([], 2)
    assert "give each a SOLUTIONTIME" in words(said)


def grid_and_solution(write, folder):
    whole = zone("brick", 2.0)
    write(folder / "grid.plt", [replace(whole, values=whole.values[:3])], NAMES[:3], "GRID")
    solution = replace(whole, values=whole.values[3:])
    return write(folder / "flow_7.plt", [solution], NAMES[3:], "SOLUTION")


@FORMS
def test_a_solution_file_finds_its_grid_and_tells_its_time(write, tmp_path):
    path = grid_and_solution(write, tmp_path)
    assert times(path) == [2]
    assert_field(*blocks(path), "p", 2)
    (tmp_path / "grid.plt").unlink()
    with pytest.raises(InputError, match=r"flow_7\.plt.*FILETYPE=GRID"):
        blocks(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["text", "binary", "old", "records", "grid"])
def test_damaged_files_give_a_clear_error_or_sound_cells(kind, tmp_path):
    zones = sharing("polyhedron") + [zone(name, 0.5, (2, 1, 1), strand=0) for name in KINDS]
    path = tmp_path / "a.plt"
    if kind == "records":
        text(path, ALL_RECORDS, "ZONE I=2 J=2 F=BLOCK", SQUARE, "2*1.5D0 2*0.1-100")
    elif kind == "grid":
        path = grid_and_solution(as_binary, tmp_path)
    elif kind == "old":
        as_binary(path, zones[3:5], version=102, order=">")
    else:
        (as_text if kind == "text" else as_binary)(path, zones)
    fuzz_folder(path)
