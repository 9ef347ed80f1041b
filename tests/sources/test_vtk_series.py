"""The steps of a result: their order, their times and their files."""

import numpy as np
import pytest

from tests.support import exodus, formats
from tests.support.formats import TIMES, add, box, grid, save, scalar, vector
from tests.support.results import assert_field, opened, times
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.vtk import reader_process
from vizdask.sources.vtk.components import component_order
from vizdask.sources.vtk.file_format import new
from vizdask.sources.vtk.finding import find


@pytest.mark.parametrize(
    ("stems", "numbers"),
    [
        ("crank_-30 crank_-20 crank_-10", [-30, -20, -10]),
        ("ca-7.5 ca0 ca+2.5 ca10", [-7.5, 0, 2.5, 10]),
        ("-2 -1 0 1", [-2, -1, 0, 1]),
        ("flow-9 flow-10 flow-11", [9, 10, 11]),
        ("wing2D-9 wing2D-10 wing2D-20 wing2D-100", [9, 10, 20, 100]),
        ("wing(2)-001 wing(2)-002", [1, 2]),
        ("at5°-01 at5°-02", [1, 2]),
        ("case1e-0010 case1e-0020", [10, 20]),
        ("flow--2 flow--1 flow-1", [-2, -1, 1]),
        ("FFF-1-00020 FFF-1-00100", [20, 100]),
        ("t_5e-05 t_0.0001 t_1.5E-04 t_1e+02", [5e-5, 1e-4, 1.5e-4, 100]),
        ("t0.9D-01 t0.1D+00", [0.09, 0.1]),
        ("t_.25 t_.5 t_1", [0.25, 0.5, 1]),
        ("t0p25 t0p5 t1", [0.25, 0.5, 1]),
        ("t0,25 t0,5", [0.25, 0.5]),
        ("t0.1 t0.15 t0.2", [0.1, 0.15, 0.2]),
        ("run2.1 run2.9 run2.10", [1, 9, 10]),
        ("3d_ts_9_t_0.9 3d_ts_10_t_1.0", [9, 10]),
    ],
)
def test_numbers_are_read_however_they_are_written(stems, numbers, tmp_path):
    names = [f"{stem}.vtu" for stem in stems.split()]
    for name in names:
        (tmp_path / name).touch()
    found = [(number, entries[0][1]) for number, entries in find(tmp_path).timetable]
    assert found == list(zip(numbers, names, strict=True))


def timed(time, name="TimeValue", dtype=float):
    data = grid(time)
    add(data.GetFieldData(), name, np.array([time], dtype))
    return data


def in_pieces(time, path):
    piece = save(timed(time), path.with_name(f"piece{path.stem}.vtu"))
    body = f'<PUnstructuredGrid><Piece Source="{piece.name}"/></PUnstructuredGrid>'
    formats.text(path, f"<VTKFile>{body}</VTKFile>")


def in_exodus(time, path):
    points, cells, _ = box()
    exodus.write(path, points, cells, [time], {"p": [scalar(points, time)]})


LEGACY = "IOLegacy", "vtkDataSetWriter"
WRITERS = {
    "text.vtu": lambda t, path: save(timed(t), path, DataMode=0),
    "inline.vtu": lambda t, path: save(timed(t, "TIME", "f4"), path, DataMode=1, HeaderType=64),
    "plain.vtu": lambda t, path: save(timed(t), path, DataMode=1, CompressorType=0, ByteOrder=0),
    "lz4.vtu": lambda t, path: save(timed(t), path, CompressorType=2),
    "lzma.vtu": lambda t, path: save(timed(t), path, CompressorType=3, EncodeAppendedData=False),
    "text.vtk": lambda t, path: save(timed(t, "TIME"), path, *LEGACY),
    "binary.vtk": lambda t, path: save(timed(t, dtype="f4"), path, *LEGACY, FileType=2),
    "a.vtkhdf": lambda t, path: save(timed(t), path, "IOHDF", "vtkHDFWriter"),
    "a.pvtu": in_pieces,
    "a.e": in_exodus,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_numbered_files_take_the_time_that_they_store(kind, tmp_path):
    suffix = kind.partition(".")[2]
    for number, time in enumerate((0.1, 0.25, 7.0)):
        WRITERS[kind](time, tmp_path / f"flow_{number}.{suffix}")
    case, said = opened(tmp_path / f"flow_*.{suffix}")
    assert [step.stamp(step.name) for step in case.steps()] == ["t = 0.1", "t = 0.25", "t = 7"]
    assert_field(case, "p", scalar)
    assert not said


def test_times_are_found_without_loading_the_files(tmp_path, monkeypatch):
    for number in range(40):
        save(timed(number / 4), tmp_path / f"f{number}.vtu")
    (tmp_path / "f40.vtu").write_text("<VTKFile")
    loaded, ask = [], reader_process.ask

    def asking(question, data_file, **options):
        loaded.extend([data_file.path.name] * ("survey" in question.__name__))
        return ask(question, data_file, **options)

    monkeypatch.setattr(reader_process, "ask", asking)
    case, said = opened(tmp_path)
    assert (times(case), loaded) == ([n / 4 for n in range(40)], ["f39.vtu", "f0.vtu"])
    assert "f40.vtu" in said[0] and "left out" in said[0]


def test_iterations_that_all_store_one_time_keep_their_numbers(tmp_path):
    for number in (100, 200, 300):
        save(timed(0.0), tmp_path / f"f{number}.vtu")
    steps = open_case(tmp_path).steps()
    assert [step.stamp(step.name) for step in steps] == ["step 100", "step 200", "step 300"]


@pytest.mark.parametrize("mode", ["text", "inline", "appended", "raw"])
@pytest.mark.parametrize("kind", ["UnstructuredGrid", "RectilinearGrid", "StructuredGrid"])
def test_an_xml_file_gives_all_its_steps(kind, mode, tmp_path):
    suffix = f"vt{kind[0].lower()}"
    reader, writer = new("IOXML", f"vtkXML{kind}Reader"), new("IOXML", f"vtkXML{kind}Writer")
    reader.SetFileName(str(getattr(formats, suffix)(tmp_path)))
    reader.Update()
    data = reader.GetOutput().NewInstance()
    data.DeepCopy(reader.GetOutput())
    writer.SetInputData(data)
    writer.SetFileName(str(path := tmp_path / f"steps.{suffix}"))
    writer.SetDataMode({"text": 0, "inline": 1}.get(mode, 2))
    writer.SetEncodeAppendedData(mode != "raw")
    writer.SetNumberOfTimeSteps(len(TIMES))
    writer.Start()
    for time in TIMES:
        formats.with_fields(data, box()[0], box()[2], time).Modified()
        writer.WriteNextTime(time)
    writer.Stop()
    case, said = opened(path)
    assert (times(case), said) == (list(TIMES), [])
    assert_field(case, "p", scalar)
    assert_field(case, "U", vector)


def write_exodus(path, own, shape=(4, 3, 2), shift=(0, 0, 0), error=0):
    points, cells, _ = box(shape, shift)
    exodus.write(path, points, cells, own, {"f": [scalar(points, t) + error * t for t in own]})


@pytest.mark.parametrize("named", ["", "out.e", "out.e-s002", "out.e*"])
def test_exodus_goes_on_in_further_files(named, tmp_path):
    write_exodus(tmp_path / "out.e", [0, 1])
    write_exodus(tmp_path / "out.e-s002", [2, 3], (5, 3, 2))
    for piece in (0, 1):
        write_exodus(tmp_path / f"out.e-s003.2.{piece}", [4], (3, 3, 2), (3 * piece, 0, 0))
    case = open_case(tmp_path / named)
    assert [case.at(step).outline().cells for step in case.steps()] == [24, 24, 30, 30, 36]
    assert times(case) == [0, 1, 2, 3, 4]
    assert len({case.mesh_version(step) for step in case.steps()}) == 3
    assert_field(case, "f", scalar)


def test_a_restart_of_exodus_replaces_its_first_step(tmp_path):
    write_exodus(tmp_path / "out.e", [0, 1], error=5)
    write_exodus(tmp_path / "out.e-s.0003", [1, 2])
    case, said = opened(tmp_path / "out.e")
    assert times(case) == [0, 1, 2] and "continuation 2" in said[0] and "twice" in said[1]
    assert_field(case, "f", scalar)
    assert times(open_case(tmp_path / "[o]ut.e-s.0003")) == [1, 2]


def test_numbered_files_with_several_steps_must_follow_one_another(tmp_path):
    for name, own in (("a1.e", [0, 1]), ("a2.e", [2, 3]), ("b1.e", [0, 1]), ("b2.e", [0, 1])):
        write_exodus(tmp_path / name, own)
    case = open_case(tmp_path / "a*.e")
    assert times(case) == [0, 1, 2, 3]
    assert_field(case, "f", scalar)
    with pytest.raises(InputError, match="times overlap"):
        open_case(tmp_path / "b*.e")
    write_exodus(tmp_path / "a1.e-s002", [1.5])
    with pytest.raises(InputError, match="several Exodus results"):
        open_case(tmp_path / "a*.e")


def test_exodus_in_hdf5_gives_its_points(tmp_path):
    points, cells, _ = box(shift=(0.1, 5412345.1, 0))
    fields = {"f": [scalar(points, t) for t in (1, 2)]}
    case = open_case(exodus.write(tmp_path / "a.e", points, cells, [1, 2], fields, in_hdf5=True))
    assert_field(case, "f", scalar, tolerance=1e-6)


def test_displacements_move_an_exodus_mesh(tmp_path):
    points, cells, _ = box()
    moves = {f"disp_{axis}": [np.full(60, t * n) for t in (0, 1)] for n, axis in enumerate("xyz")}
    case = open_case(exodus.write(tmp_path / "a.e", points, cells, [0, 1], moves))
    lows = [case.at(step).outline().bounds[0].tolist() for step in case.steps()]
    assert lows == [[0, 0, 0], [0, 1, 2]]


BLOCKS = {"w": ((4, 3, 2), (0, 0, 0)), "l": ((2, 3, 2), (0, 0, 0)), "r": ((2, 3, 2), (2, 0, 0))}
BLOCKS["o"] = ((1, 1, 1), (1.25, 1.25, 0.25))


@pytest.mark.parametrize(
    ("listed", "cells"),
    [
        ("W0 W1 w0 w1 w2", 24),  # a rerun, where capitals mark what it replaces
        ("w0 W1 w1 w2", 24),  # a restart
        ("W0 W1 W0 W1 w0 w1 w2", 24),
        ("l0 r0 l1 r1 l2 r2", 24),
        ("l0 l1 l2 r0 r1 r2", 24),
        ("L0 R0 L1 R1 l0 r0 l1 r1 l2 r2", 24),
        ("L0 R0 L1 R1 w0 w1 w2", 24),
        ("W0 W1 l0 r0 l1 r1 l2 r2", 24),
        ("o0 w0 o1 w1 o2 w2", 25),  # overset
    ],
)
def test_entries_without_parts_are_pieces_unless_they_cover_the_same_cells(listed, cells, tmp_path):
    entries = []
    for number, (block, time) in enumerate(listed.split()):
        data = grid(int(time) + 50 * block.isupper(), *BLOCKS[block.lower()])
        file = save(data, tmp_path / f"{number}.vtu").name
        entries.append(f'<DataSet timestep="{time}" file="{file}"/>')
    formats.text(tmp_path / "a.pvd", "<VTKFile><Collection>", *entries, "</Collection></VTKFile>")
    case, said = opened(tmp_path / "a.pvd")
    assert [case.at(step).outline().cells for step in case.steps()] == [cells] * 3
    assert_field(case, "p", scalar)
    assert len(said) == (not listed.islower())


def test_a_rerun_in_fewer_parts_leaves_none_of_the_old(tmp_path):
    listed = [(t, p, "lr"[p], 50) for t in (0, 1) for p in (0, 1)] + [
        (t, 0, "w", 0) for t in (0, 1)
    ]
    entries = [
        f'<DataSet timestep="{t}" part="{p}" '
        f'file="{save(grid(t + error, *BLOCKS[block]), tmp_path / f"{block}{t}.vtu").name}"/>'
        for t, p, block, error in listed
    ]
    formats.text(tmp_path / "a.pvd", "<VTKFile><Collection>", *entries, "</Collection></VTKFile>")
    assert_field(open_case(tmp_path / "a.pvd"), "p", scalar)


def test_numbered_components_of_a_tensor_are_sorted(tmp_path):
    data = grid()
    add(data.GetCellData(), "R", np.tile([11.0, 12, 13, 22, 23, 33], (24, 1)))
    for place, name in enumerate(["00", "01", "02", "11", "12", "22"]):
        data.GetCellData().GetArray("R").SetComponentName(place, name)
    case = open_case(save(data, tmp_path / "a.vtu"))
    assert_field(case, "R", lambda *_: [[11, 12, 13, 22, 23, 33]] * 24)


@pytest.mark.parametrize(
    ("names", "order"),
    [
        ("S11 S22 S33 S12 S13 S23", [0, 3, 4, 1, 5, 2]),
        ("R_xx R_yy R_zz R_yz R_zx R_xy", [0, 5, 4, 1, 3, 2]),
        ("(0,0) (1,0) (1,1) (2,0) (2,1) (2,2)", [0, 1, 3, 2, 4, 5]),
        ("u'u' v'v' w'w' u'v' u'w' v'w'", [0, 3, 4, 1, 5, 2]),
        ("0 1 2 3 4 5", [0, 3, 5, 1, 4, 2]),
        ("XX YX ZX XY YY ZY XZ YZ ZZ", [0, 3, 6, 1, 4, 7, 2, 5, 8]),
        ("Uz Ux Uy", [1, 2, 0]),
        ("red green blue", None),
    ],
)
def test_components_are_known_by_any_usual_names(names, order):
    assert component_order(names.split(), "xx yy zz xy yz xz") == order
