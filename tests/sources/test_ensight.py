"""EnSight Gold's forms, parts, steps and pieces."""

from itertools import product

import numpy as np
import pytest

from tests.support.ensight import FORMS, HEAD, as_steps, case, moving_box, part, section, write
from tests.support.formats import CELLS, TIMES, box, lattice, scalar, text, vector, words
from tests.support.fuzz import bounded
from tests.support.parsed import assert_field, blocks, fuzz_folder, points, times, volumes
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.vtk.assembly import numpy_of
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import DataFile, new
from vizdask.sources.vtk.formats.ensight.servers import read_servers
from vizdask.sources.vtk.loading import timeline

SIDES = [[0, 1, 2, 3], [7, 6, 5, 4], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("files", [[(0, 1, 2)], [(0, 1), (2,)]])
def test_a_file_may_hold_many_steps_of_a_moving_mesh(form, files, tmp_path):
    path = moving_box(tmp_path, form, files)
    assert times(path) == list(TIMES)
    for step, time in enumerate(TIMES):
        (block,) = blocks(path, step)
        assert (block.name, points(block)[:, 0].min()) == ("2 boxes", time)
        assert_field(block, "p", time, rtol=1e-5)
        assert_field(block, "U", time, vector)
    np.testing.assert_allclose(volumes(block), np.ones(CELLS))


def test_only_the_last_step_of_a_file_that_is_cut_short_is_incomplete(tmp_path):
    found = open_case(moving_box(tmp_path, "c<"))
    assert len({found.mesh_version(step) for step in found.steps()}) == 3
    (tmp_path / "box4.p").write_bytes((tmp_path / "box4.p").read_bytes()[:-80])
    causes = [found.why_incomplete("p", step) for step in found.steps()]
    assert causes[:2] == [None, None] and "box4.p" in causes[2]


def still_box(folder, form, name="box.geo"):
    corners, cells, centres = box()
    write(folder / name, form, HEAD + part(1, "box", corners, section("hexa8", cells + 1)), True)
    return [["p", "part", 1, "hexa8", scalar(centres, time)] for time in TIMES]


def test_steps_in_one_file_need_no_file_set(tmp_path):
    write(tmp_path / "p", "c<", as_steps(still_box(tmp_path, "c<")))
    path = case(tmp_path, "box.geo", "scalar per element: 1 p p")
    assert_field(*blocks(path, 2), "p", TIMES[2])


@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("form", ["text", "c<"])
def test_names_of_files_may_have_spaces(form, quote, tmp_path):
    for number, items in enumerate(still_box(tmp_path, form, "my box.geo")):
        write(tmp_path / f"my box{number:02}.scl", form, items)
    variable = f"scalar per element: 1 p {quote}my box**.scl{quote}  # pressure"
    rest = "SCRIPTS", 'metadata: "my box.xml"'
    path = case(tmp_path, f"{quote}my box.geo{quote}", variable, *rest, name="my box.encas")
    for step, time in enumerate(TIMES):
        assert_field(*blocks(path, step), "p", time, rtol=1e-5)


def test_time_sets_keep_their_digits_and_a_variable_starts_with_its_own(tmp_path):
    close = [1000.00001, 1000.00002, 1000.00003]
    for number, items in enumerate(still_box(tmp_path, "text")):
        write(tmp_path / f"p{number}", "text", items)
    text(tmp_path / "late", str(close[1]), "2000")
    lines = "scalar per element: 1 p p*", "scalar per element: 2 mean p*", "time set: 2"
    late = "number of steps: 2", "filename numbers:", "2", "0", "time values file: late"
    path = case(tmp_path, "box.geo", *lines, *late, times=close)
    assert times(path) == [*close, 2000]
    assert list(blocks(path)[0].fields()) == ["p"]
    assert_field(*blocks(path, 2), "mean", TIMES[2], rtol=1e-5)


def test_coordinates_in_text_keep_their_digits(tmp_path):
    corners = (5412345 + 0.1 * lattice((2, 2, 1))).T.tolist()
    lines = ["a", "b", "node id off", "element id off", "part", "1", "c", "block", "2 2 1"]
    text(tmp_path / "a.geo", *lines, *(repr(value) for axis in corners for value in axis))
    assert points(*blocks(case(tmp_path, "a.geo", times=()))).T.tolist() == corners


def all_parts(folder, form):
    corners, cells, _ = box((4, 1, 1))
    cells = cells + 1
    solids = (
        section("penta6", cells[0, [[0, 1, 2, 4, 5, 6]]]),
        section("nfaced", [6], [4] * 6, cells[1, SIDES]),
        section("g_hexa8", cells[2:3]),
        section("tetra4", cells[3, [[0, 1, 3, 4]]]),
        section("penta6", cells[0, [[0, 2, 3, 4, 6, 7]]]),
    )
    geometry = HEAD + part(1, "solids", corners, *solids) + part(2, "none", np.empty((0, 3)))
    geometry += part(5, "sheet", corners, section("nsided", [4], cells[:1, :4]))
    geometry += ["part", 6, "uniform", "block uniform iblanked", [[3, 2, 2]], [1.0, 0, 0]]
    geometry += [[2.0, 1, 1], np.arange(12).clip(0, 1)]
    geometry += ["part", 7, "axes", "block rectilinear with_ghost range", [[9, 9, 9]]]
    geometry += [[[2, 4, 1, 2, 1, 2]], [0.0, 3, 4], [0.0, 1], [0.0, 1], "ghost_flags", [0, 1]]
    write(
        folder / "a.geo", form, [np.array(i) if isinstance(i, list) else i for i in geometry], True
    )
    p = ["p", "part", 1, "penta6", 1.0, "nfaced undef", -9.0, -9.0, "penta6", 5.0, "tetra4", 4.0]
    write(folder / "p", form, [*p, "part", 2, "part", 7, "block partial", 1, 2, 8.0])
    write(folder / "S", form, ["S", "part", 5, "nsided", *np.arange(9.0)])
    lines = "scalar per element: p p", "tensor asym per element: S S", "constant per case: c 1"
    return case(folder, "a.geo", *lines, "complex scalar per element: z p p 50.", times=())


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_of_part_gives_its_cells_and_the_values_that_are_defined(form, tmp_path):
    solids, sheet, uniform, axes = blocks(all_parts(tmp_path, form))
    assert volumes(solids) == pytest.approx([0.5, 1, 0, 1 / 6, 0.5])
    assert [volumes(uniform).tolist(), volumes(axes).tolist()] == [[0, 2], [3, 0]]
    assert cells_of(sheet).corners.items.tolist() == [0, 1, 6, 5]
    np.testing.assert_array_equal(solids.values("p", "cell")[:, 0], [1, np.nan, np.nan, 4, 5])
    np.testing.assert_array_equal(axes.values("z", "cell"), [[np.nan, np.nan], [8, 8]])
    assert (list(sheet.fields()), sheet.values("S", "cell").tolist()) == (["S"], [[*range(9)]])


def rigid_box(folder, form="c<", own_times=TIMES):
    corners, cells, _ = box()
    still = part(1, "still", corners, section("hexa8", cells + 1))
    moving = part(2, "a rotor", corners, section("hexa8", cells + 1))
    block = ["part", 3, "block", "block uniform", np.array([[2, 3, 2]]), *[np.ones(3)] * 2]
    write(folder / "a.geo", form, HEAD + still + moving + block, True)
    write(folder / "U", form, ["U", "part", 2, "coordinates", *vector(corners).T])
    chain = ["Tx: 1.5", "Ry: 30", "Sz: 2", 'Eul: "a.eet" "second one"', "Rzr: 0.4", "Ty: -1"]
    rotor, shifted = ['"a rotor"', "6", *chain], ['"block"', "1", 'Eul: "a.eet" "first"']
    text(folder / "a.erb", "EnSight Rigid Body", "version 2.0", "names", "2", *rotor, *shifted)
    head = ["Ens_Euler", "NumTimes:", "3", "NumTrans:", "2", "Titles:", "first", "second one"]
    for t in TIMES:
        turn = words([np.cos(t), *np.sin(t) * np.array([2, 3, 6]) / 7])
        head += ["Time Step:", str(t), f"{t} 0 0 1 0 0 0", f"1 2 {t} {turn}"]
    text(folder / "a.eet", *head)
    return case(folder, "a.geo\nrigid_body: a.erb", "vector per node: U U", times=own_times)


@pytest.mark.parametrize("own_times", [TIMES, ()])
def test_rigid_bodies_move_as_they_do_in_vtk(own_times, tmp_path):
    path = rigid_box(tmp_path, own_times=own_times)
    assert (times(path), timeline(DataFile(path)).is_static) == (list(TIMES), False)
    for step, time in enumerate(TIMES):
        still, rotor, block = blocks(path, step)
        assert [points(still).min(axis=0)[0], points(block).min(axis=0)[0]] == [0, 1 + time]
        assert volumes(block) == pytest.approx([1, 1])
        reader = new("IOEnSight", "vtkEnSightGoldCombinedReader")
        reader.SetCaseFileName(str(path))
        reader.UpdateTimeStep(time)
        expected = reader.GetOutputDataObject(0).GetPartition(1, 0)
        np.testing.assert_allclose(points(rotor), numpy_of(expected.GetPoints().GetData()), 0, 1e-5)
        # Vectors take the linear map that fits the part's points.
        matrix = np.linalg.lstsq(box()[0], points(rotor) - points(rotor)[0])[0]
        np.testing.assert_allclose(rotor.values("U", "point"), vector(box()[0]) @ matrix, 0, 1e-4)


def test_rigid_bodies_are_never_drawn_at_rest_for_want_of_a_position(tmp_path):
    with pytest.raises(InputError, match=r"a\.eet: it has no positions at time 3\. Export"):
        blocks(rigid_box(tmp_path, own_times=(2, 3)), 1)


SERVERS = ["SERVERS", "number of servers: 2"] + [
    line
    for n in (0, 1)
    for line in (f"#Server {n}", "machine id: node", "data_path: /gone/run", f"casefile: r{n}.case")
]
PATTERN = ["MULTIPLE_CASEFILES", "total number of cfiles: 2", "cfiles global path: /gone/run"]
PATTERN += ["cfiles pattern: r*.case", "cfiles start number: 0", "cfiles increment: 1"]
LISTED = [*PATTERN[:3], "cfiles: r0.case", "r1.case", "SERVERS", "number of servers: 1"]


def pieces(folder, lines):
    for piece in (0, 1):
        moving_box(folder, "c<", shape=(2, 3, 2), start=2 * piece, name=f"r{piece}")
    return text(folder / "all.sos", "FORMAT", "type: master_server gold", *lines)


def test_the_cases_of_all_servers_are_the_pieces_of_one_result(tmp_path):
    found = open_case(pieces(tmp_path, SERVERS).parent)
    assert ([step.time for step in found.steps()], found.piece_count) == (list(TIMES), 2)
    last = found.at(found.steps()[2])
    assert last.outline().bounds.tolist() == [[10, 0, 0], [14, 3, 2]]
    assert last.extremes("p", last.step) == (10065.625, 10188.625)


@pytest.mark.parametrize("lines", [SERVERS, PATTERN, LISTED])
def test_pieces_must_all_be_there_and_agree_on_their_times(lines, tmp_path):
    path = pieces(tmp_path, lines)
    assert read_servers(path) == ["r0.case", "r1.case"]
    case(tmp_path, "r14.geo", name="r1.case", times=(0.5, 3, 10))
    with pytest.raises(InputError, match=r"r1\.case has other times than r0\.case"):
        read_servers(path)
    (tmp_path / "r1.case").unlink()
    with pytest.raises(InputError, match=r"r1\.case: there is no such file, though all\.sos"):
        read_servers(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make", "form"),
    [*product([all_parts, moving_box], ["text", "c<", "fortran>"]), (rigid_box, "c<")],
)
def test_damaged_files_give_a_clear_error_or_sound_cells(make, form, tmp_path):
    fuzz_folder(make(tmp_path, form))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lines", [SERVERS, PATTERN])
def test_damaged_lists_of_servers_give_a_clear_error(lines, tmp_path):
    path = pieces(tmp_path, lines)
    for data in tmp_path.glob("r?4.*"):
        data.unlink()
    fuzz_folder(path, read_servers)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("cfiles increment: 1", "r2.case: there is no such file"),
        ("cfiles increment: 0", "one case several times"),
        ("cfiles pattern: r0.case", "one case several times"),
    ],
)
def test_a_wrong_count_of_cases_is_not_spelled_out(last, cause, tmp_path):
    path = pieces(tmp_path, [*PATTERN, f"total number of cfiles: {10**15}", last])
    with bounded(megabytes=1), pytest.raises(InputError, match=cause):
        read_servers(path)
