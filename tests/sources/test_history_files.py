"""The histories that solvers write."""

import os
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vizdask.errors import InputError, NotYetError
from vizdask.sources.remarks import remarks_to
from vizdask.sources.tables import (
    history_columns,
    history_files,
    read_history,
)


def write(path, text, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    os.utime(path, (1e9 - age, 1e9 - age))
    return path


def history(files, column, is_growing=False):
    parts = read_history(files, column, is_growing)
    return list(zip(*(part.tolist() for part in parts), strict=True))


@pytest.fixture
def said():
    with remarks_to((found := []).append):
        yield found


def write_run(case, name, rows, age=0, header="Cd"):
    text = f"# Time\t{header}\n" + "".join(f"{time}\t{value}\n" for time, value in rows)
    return write(case / "postProcessing/drag" / name, text, age)


def drag(case, column="Cd"):
    return history(history_files("drag", case, case), column)


def test_a_huge_history_is_refused_after_reading_only_its_head(tmp_path):
    path = write_run(tmp_path, "0/a.dat", [(time, 1) for time in range(300)])
    os.truncate(path, 501_000_000)
    assert history_columns([path]) == ["Cd"]
    with pytest.raises(InputError, match="501 MB, and at most 500 MB"):
        drag(tmp_path)


# Each is a file's name, its text, and all columns of its row at time 1.
FUNCTION_OBJECTS = [
    (
        "coefficient.dat",
        "# CofR : (0 0 0)\n#\n# Time   \tCd    \tCd(f)  \n1    \t3.0e-01\t2.0e-01\n",
        {"Cd": 0.3, "Cd(f)": 0.2},
    ),
    (
        "force.dat",
        "# Time \ttotal_x total_y total_z\n1   1 2 3\n",
        {"total_x": 1, "total_y": 2, "total_z": 3},
    ),
    (
        "force.dat",
        "# Time \t(total_x total_y total_z)\n1 \t(1 2 3)\n",
        {"total_x": 1, "total_y": 2, "total_z": 3},
    ),
    (
        "U",
        "# Probe 0 (0 0 0)\n# Time   0   \n1   (1 2 3)\n",
        {"U_0_x": 1, "U_0_y": 2, "U_0_z": 3},
    ),
    (
        "alpha.water",
        "#  Probe  0  1\n#   Time\n   1   4   5\n",
        {"alpha.water_0": 4, "alpha.water_1": 5},
    ),
    (
        "surfaceFieldValue.dat",
        "# Time \tsum(p)\tsum(U)\n0\tN/A\t(N/A N/A N/A)\n1 \t4\t(1 2 3)\n",
        {"sum(p)": 4, "sum(U)_x": 1, "sum(U)_y": 2, "sum(U)_z": 3},
    ),
    (
        "solverInfo.dat",
        "# Time \tp_solver\tp_initial\tp_converged\n1 \tGAMG\t0.5\ttrue\n",
        {"p_initial": 0.5},
    ),
    ("residuals.dat", "# Time \tp\tUx\n0\tN/A\tN/A\n1\t2\t3\n", {"p": 2, "Ux": 3}),
    (
        "yPlus.dat",
        "# y+ ()\n# Time \tpatch \tmin \tmax\n1\tlid\t1\t2\n1\twalls\t3\t4\n",
        {"lid_min": 1, "lid_max": 2, "walls_min": 3, "walls_max": 4},
    ),
    (
        "fieldMinMax.dat",
        "# Time \tfield \tmin \tlocation(min)\n1\tmag(U) \t7\t(1 2 3)\n",
        {"mag(U)_min": 7} | {f"mag(U)_location(min)_{a}": i for i, a in enumerate("xyz", 1)},
    ),
    (
        "wallHeatFlux.dat",
        "# Wall heat-flux\n# Time \tpatch \tmin [W/m^2] \tQ [W] \tq [W/m^2]\n1\tlid\t2\t3\t4\n",
        {"lid_min [W/m^2]": 2, "lid_Q [W]": 3, "lid_q [W/m^2]": 4},
    ),
    (
        "height.dat",
        "# Location  0     1\n# Time  hB  hL  hB  hL\n1\t2  3  4  5\n",
        {"hB_0": 2, "hL_0": 3, "hB_1": 4, "hL_1": 5},
    ),
    (
        "volFieldValue.dat",
        "# Time \tmax(p)\tcell\tmax(T)\tcell\n1\t8\t6\t9\t7\n",
        {"max(p)": 8, "cell_0": 6, "max(T)": 9, "cell_1": 7},
    ),
    (
        "continuityError.dat",
        "# Time   # Local   # Global   # Cumulative\n1   2\t3\t4\n",
        {"Local": 2, "Global": 3, "Cumulative": 4},
    ),
    (
        "fieldExtents.dat",
        "# Time \tT_internal\tT_lid\n1   (0 1 2) (3 4 5)(6 7 8) (9 10 11)\n",
        {
            f"T_{part}_{end}_{axis}": number
            for number, (part, end, axis) in enumerate(
                product(["internal", "lid"], ["min", "max"], "xyz")
            )
        },
    ),
]


@pytest.mark.parametrize(("name", "text", "row"), FUNCTION_OBJECTS)
def test_function_objects(tmp_path, name, text, row):
    write(tmp_path / "postProcessing/it/0" / name, text)
    files = history_files("it", tmp_path, tmp_path)
    assert history_columns(files) == list(row)
    assert {column: history(files, column) for column in row} == {
        column: [(1, value)] for column, value in row.items()
    }


def test_the_foundations_forces_gain_totals(tmp_path):
    path = write(
        tmp_path / "forces.dat",
        "# Time forces(pressure viscous)\tmoments(pressure viscous)\n"
        "1\t((1 2 3) (4 5 6)) ((7 8 9) (10 11 12))\n",
    )
    assert history([path], "force_viscous_y") == [(1, 5)]
    assert history([path], "moment_total_z") == [(1, 21)]


def test_several_rows_for_each_time_are_told_of(tmp_path, said):
    path = write(tmp_path / "histogram.dat", "# Time bin count\n1 0.5 7\n1 1.5 8\n1 2.5 9\n")
    assert history([path], "count") == [(1, 9)]
    assert "several rows for each time" in said[0]


# openfoam.com has powers of ten, and openfoam.org a tenth of the largest number.
@pytest.mark.parametrize("digits", [1, 6, 17])
@pytest.mark.parametrize("vast", [1e300, 1e37, *(np.finfo(kind).max / 10 for kind in "df")])
def test_a_probe_outside_the_mesh_has_no_values(tmp_path, vast, digits):
    path = write(tmp_path / "p", f"# Probe 0 (9 9 9)\n# Time 0\n1 {-vast:.{digits}g}\n")
    with pytest.raises(NotYetError, match="outside the mesh"):
        read_history([path], "p_0")


def test_a_row_that_does_not_fit_its_header_is_refused(tmp_path):
    path = write(tmp_path / "a.dat", "# Time Ux Uy p\n1 1 2 3\n2 3\n")
    with pytest.raises(InputError, match=r"a.dat:3: .* header names 3"):
        read_history([path], "Ux")


def test_finding_a_history(tmp_path):
    case = tmp_path / "case"
    text = "# Time total_x\n1 {}\n"
    force = write(case / "postProcessing/air/forces1/0/force.dat", text.format(2))
    moment = write(case / "postProcessing/air/forces1/0/moment.dat", text.format(3))
    write(case / "postProcessing/line/5/axis_p.xy", "# x p\n0 1\n")
    files = history_files("air/forces1", case / "case.foam", tmp_path)
    assert files == [force, moment]
    assert history_columns(files) == ["force_total_x", "moment_total_x"]
    assert history(files, "moment_total_x") == [(1, 3)]
    with pytest.raises(InputError, match="Did you mean 'force_total_x'"):
        read_history(files, "force_x")
    assert history_files("air/forces1/moment", case, tmp_path) == [moment]

    ours, theirs = write(tmp_path / "h.csv", ""), write(case / "h.csv", "")
    assert history_files("h.csv", case / "flow_*.vtu", tmp_path) == [theirs]
    assert history_files("h.csv", None, tmp_path) == [ours]
    for name in ("forces1", "line"):
        with pytest.raises(NotYetError, match=r"air/forces1, h\.csv"):
            history_files(name, case, tmp_path)


def test_a_restart_drops_all_earlier_rows_after_its_start(tmp_path):
    write_run(tmp_path, "0/a.dat", [(10, 1), (20, 1), (25, 1), (90, 1)])
    write_run(tmp_path, "20/a.dat", [(30, 2), (40, 2)])
    assert drag(tmp_path) == [(10, 1), (20, 1), (30, 2), (40, 2)]
    write_run(tmp_path, "20/a_20.dat", [])
    assert drag(tmp_path) == [(10, 1), (20, 1)]


@pytest.mark.parametrize("name", ["0/a.dat", "0/a_0.dat"])
def test_a_fresh_solve_supersedes_an_old_restart(tmp_path, name):
    write_run(tmp_path, "0/a.dat", [(100, 1)], age=120)
    write_run(tmp_path, "100/a.dat", [(101, 2)], age=60)
    write_run(tmp_path, name, [(1, 3)])
    assert drag(tmp_path) == [(1, 3)]


def test_the_order_of_a_copy_does_not_count(tmp_path):
    for age, start in enumerate([0, 20, 100]):
        write_run(tmp_path, f"{start}/a.dat", [(start + 1, start)], age=3 * age)
    assert drag(tmp_path) == [(1, 0), (21, 20), (101, 100)]


def stamped(path, made, written):
    """As a file system leaves it: a folder's time is when a file was last made in it."""
    os.utime(path, (written, written))
    os.utime(path.parent, (made, made))


@pytest.mark.parametrize("hours", list(permutations([1, 2, 3])))
def test_a_slow_copy_in_any_order_keeps_its_restarts_and_may_go_on(tmp_path, said, hours):
    for hour, start in zip(hours, [0, 20, 100], strict=True):
        path = write_run(tmp_path, f"{start}/a.dat", [(start + 1, start)])
        stamped(path, 3600 * hour, 3600 * hour)
    assert drag(tmp_path) == [(1, 0), (21, 20), (101, 100)]
    assert not said
    stamped(write_run(tmp_path, "50/a.dat", [(51, 50)]), 20_000, 20_100)
    assert drag(tmp_path) == [(1, 0), (21, 20), (51, 50)]
    assert "drag/100 is left out, since the run from 50" in said[0]


@pytest.mark.parametrize(("end", "values"), [(5, [3] * 5), (10, [3] * 10 + [2])])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_copy_shows_a_second_solve_by_how_far_it_came(tmp_path, order, end, values):
    runs = [
        ("0/a.dat", [(t + 1, 1) for t in range(12)]),
        ("10/a.dat", [(11, 2)]),
        ("0/a_0.dat", [(t + 1, 3) for t in range(end)]),
    ]
    for second, run in enumerate(order):
        stamped(write_run(tmp_path, *runs[run]), second, second)
    assert [value for _, value in drag(tmp_path)] == values


def test_a_second_solve_counts_from_its_first_second(tmp_path):
    write_run(tmp_path, "0/a.dat", [(1, 1)], age=200)
    stamped(write_run(tmp_path, "1/a.dat", [(2, 2)]), 1e9 - 100, 1e9 - 100)
    stamped(write_run(tmp_path, "0/a_0.dat", [(1, 3)]), 1e9, 1e9)
    assert drag(tmp_path) == [(1, 3)]


def logged(times, factor=1):
    return [(time, factor * (time + 1)) for time in times]


# postProcess names its folder after controlDict's start, whichever steps it is given.
@pytest.mark.parametrize("name", ["0/a_0.dat", "10/a_10.dat", "20/a.dat"])
@pytest.mark.parametrize("times", [[0, 5, 10, 15, 20], [20], [5], [5, 10], [10, 15]])
@pytest.mark.parametrize("age", [0, 59])
def test_post_processing_does_not_hide_the_solvers_log(tmp_path, said, name, times, age):
    write_run(tmp_path, "0/a.dat", logged(range(1, 13)), age=120)
    write_run(tmp_path, "10/a.dat", logged(range(11, 21)), age=60)
    write_run(tmp_path, name, logged(times, 1.00001), age)
    assert drag(tmp_path) == logged(range(1, 21))
    assert history(history_files("drag/a", tmp_path, tmp_path), "Cd") == logged(range(1, 21))
    (note,) = set(said)
    assert "as postProcess does" in note
    named = history_files(note.split("history: ")[1].rstrip("'."), tmp_path, tmp_path)
    assert history(named, "Cd") == logged(times, 1.00001)


@pytest.mark.parametrize("rows", [[], [(0, ""), (5, "")]])
def test_post_processing_that_found_no_values_is_left_out(tmp_path, rows):
    write_run(tmp_path, "0/a.dat", logged(range(1, 8)), age=60)
    write_run(tmp_path, "0/a_0.dat", rows)
    assert drag(tmp_path) == logged(range(1, 8))


@pytest.mark.parametrize(
    "rows", [logged([1]), logged(range(1, 9)), logged([5, 10], 1.01), logged([2.5, 7.5])]
)
def test_a_second_log_that_is_no_mere_repeat_wins_and_is_told_of(tmp_path, said, rows):
    write_run(tmp_path, "0/a.dat", logged(range(1, 21)), age=60)
    write_run(tmp_path, "0/a_0.dat", rows)
    assert drag(tmp_path) == rows
    assert "0/a.dat is left out, since a second solve or postProcess" in said[0]


@pytest.mark.parametrize("level", [0, 300, 1e5])
@pytest.mark.parametrize("changes", [(0, 5), (5, 0)])
def test_a_second_solve_wins_though_it_differs_only_by_a_little_or_early(tmp_path, level, changes):
    write_run(tmp_path, "0/a.dat", [(t, level + t) for t in range(1, 21)], age=60)
    rows = [(t, level + t + change) for t, change in zip((10, 20), changes, strict=True)]
    write_run(tmp_path, "0/a_0.dat", rows)
    assert drag(tmp_path) == rows


def test_post_processing_that_overwrote_the_first_log_stands_for_it(tmp_path):
    write_run(tmp_path, "10/p", logged(range(11, 21)), age=60)
    write_run(tmp_path, "0/p", logged([0, 10, 20]))
    assert drag(tmp_path) == logged([0, 10, 20])


def test_columns_may_differ_between_restarts(tmp_path):
    write_run(tmp_path, "0/a.dat", [(1, "1 2"), (2, "1 2")], header="Cd Cl")
    write_run(tmp_path, "1/a.dat", [(2, "3 4")], header="Cm Cd")
    assert drag(tmp_path) == [(1, 1), (2, 4)]
    assert drag(tmp_path, "Cl") == [(1, 2)]
    assert drag(tmp_path, "Cm") == [(2, 3)]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 5)), min_size=1, max_size=4))
def test_restarts_join_as_the_solver_lived_them(tmp_path_factory, runs):
    case, expected, appended = tmp_path_factory.mktemp("case"), [], ""
    for run, (start, steps) in enumerate(runs):
        rows = [(start + step + 1, run) for step in range(steps)]
        expected = [row for row in expected if row[0] <= start] + rows
        is_taken = (case / f"postProcessing/drag/{start}").exists()
        name = f"{start}/a_{start}.dat" if is_taken else f"{start}/a.dat"
        appended += write_run(case, name, rows, age=-60 * run).read_text()
    assert drag(case) == expected
    assert history([write(case / "appended.dat", appended)], "Cd") == expected


@pytest.mark.parametrize(
    "text",
    [
        "# Time\tv\n1\t(0 0 1.25e-03)\n2\t(0 0 2.25e-03)\n13\t(0 0 3.25e-03)\n",
        "time,u,v_z\n1,0,1.25e-03\n2,0,2.25e-03\n13,0,3.25e-03\n",
        "time;v_z;u\n1;1,25e-03;0\n2;2,25e-03;0\n13;3,25e-03;0\n",
        "time u v_z\n1 0 1.25e-03\n2 0 2.25e-03\n13 0 3.25e-03\n",
    ],
)
def test_a_line_cut_anywhere_is_never_misread(tmp_path, text):
    whole = [(1, 1.25e-3), (2, 2.25e-3), (13, 3.25e-3)]
    for size in range(len(text) + 1):
        path, complete = write(tmp_path / "h", text[:size]), text[:size].count("\n") - 1
        if complete > 0:
            assert history([path], "v_z", True) in (whole[:complete], whole[: complete + 1])
        else:
            with pytest.raises(NotYetError):
                read_history([path], "v_z", True)


SU2 = '"Time_Iter","Outer_Iter","Inner_Iter",  "Time(sec)"  ,   "CD"   \n'


@pytest.mark.parametrize(
    "text",
    [
        SU2 + "  0,  0,  1,  0.3,  5\n  0,  0,  2,  0.2,  6\n",
        SU2 + "1, 0, 0, 0.3, 9\n1, 0, 1, 0.2, 5\n2, 0, 0, 0.3, 9\n2, 0, 1, 0.2, 6\n",
        '"Iteration","Physical Time (s)","CD"\n20,1,5\n40,2,6\n',
        '"cd-rfile"\n"Time Step" "CD etc.."\n("Time Step" "CD" "flow-time")\n7 5 1\n8 6 2\n',
        "angle,T,CD\n1,300,5\n2,310,6\n",
        "t,CD\n1,5\n2,9\n3,9\nt,CL,CD\n2,0,6\n",
    ],
)
def test_other_solvers_histories(tmp_path, text):
    path = write(tmp_path / "history.csv", text)
    assert history_columns([path])[-1] == "CD"
    assert history([path], "CD") == [(1, 5), (2, 6)]


@pytest.mark.parametrize(
    "text", ["t,CD\n3,1\n2,1\n1,1\n", "t,part,CD\n1,wing,1\n1,body,2\n2,wing,3\n2,body,4\n"]
)
def test_a_time_that_does_not_rise_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="one row for each time"):
        read_history([write(tmp_path / "h.csv", text)], "CD")


DIALECTS = {
    "h.csv": ("t,u,v\n", "{},1,{}\n"),
    "excel.csv": ("t;u;v\r\n", "{};1;{}\r\n"),
    "quoted.txt": ('"t"\t"u"\t"v"\n', '"{}"\t"1"\t"{}"\n'),
    "spaces.out": ("t u v\n", "{} 1 {}\n"),
    "foam.dat": ("# Time u v\n", "{}\t1\t{}\n"),
}


@pytest.mark.parametrize("name", DIALECTS)
@pytest.mark.parametrize("count", [1, 999])
def test_a_last_line_without_its_end_is_read_unless_its_solver_is_at_work(
    tmp_path, said, name, count
):
    header, row = DIALECTS[name]
    rows = [*((t, 0.25) for t in range(count)), (count, 0.2)]
    path = write(tmp_path / name, (header + "".join(row.format(*r) for r in rows)).rstrip())
    assert history([path], "v") == rows
    assert history([path], "v", is_growing=True) == rows[:-1]
    assert not said


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("t,u,v_z\n", "{},1,2.5e-03\n"),
        ("t,v_z,u\n", "{},0.0025,1\n"),
        ("t,v_z\n", '{},"0.0025"\n'),
        ("t u v_z\n", "{} 1 2.5D-03\n"),
        ("# Time v\n", "{}\t(0 0 0.0025)\n"),
        ("# Time v\n", "{}\t(0 0 2.5e-03)\n"),
    ],
)
def test_a_line_that_a_killed_solver_cut_is_told_by_the_rows_above(tmp_path, said, header, row):
    text = header + "".join(map(row.format, range(30)))
    for size in range(1, len(last := row.format(30)) - 1):
        said.clear()
        rows = history([write(tmp_path / "h", text + last[:size])], "v_z")
        assert rows == [(t, 0.0025) for t in range(len(rows))]
        is_empty_cell = last[:size].endswith(",")
        assert len(rows) == 31 or (len(rows) == 30 and (is_empty_cell or "cut short" in said[0]))


def test_a_file_that_ends_with_a_full_buffer_is_cut(tmp_path, said):
    text = "time,v\n" + "".join(f"{t:04},1234\n" for t in range(999))
    path = write(tmp_path / "h.csv", text[:4094])
    assert history([path], "v")[-1] == (408, 12)
    path = write(path, "#\n" + text[:4094])
    assert history([path], "v")[-1] == (407, 1234)
    assert "add a line break" in said[0]
