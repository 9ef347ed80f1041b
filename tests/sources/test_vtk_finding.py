"""Naming a result, planning without loading it, and bad input."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.support import formats
from tests.support.formats import grid, read_cells, save
from vizdask.errors import DamagedFileError, InputError
from vizdask.sources import is_case, open_case
from vizdask.sources.model import TIMELESS
from vizdask.sources.remarks import remarks_to
from vizdask.sources.vtk import indexes, inventory, loading, reader_process
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats.ensight.case_file import read_case
from vizdask.sources.vtk.formats.netcdf import check_size
from vizdask.sources.vtk.pvd import read_pvd


def test_the_first_of_a_solvers_numbered_files_stands_for_all(tmp_path):
    for number in (50, 100, 150):
        save(grid(number), tmp_path / f"flow_{number:05d}.vtu")
    steps = open_case(tmp_path / "flow_00050.vtu").steps()
    assert [step.stamp(step.name) for step in steps] == ["step 50", "step 100", "step 150"]
    for alone in ("flow_00100.vtu", "[f]low_00050.vtu"):
        assert open_case(tmp_path / alone).steps() == [TIMELESS]


def test_numbered_files_come_in_numeric_order(tmp_path):
    for number in (10, 9, 100):
        save(grid(number), tmp_path / f"run2_{number}.vtu")
    assert [step.name for step in open_case(tmp_path / "run2_*").steps()] == ["9", "10", "100"]
    said = []
    with remarks_to(said.append):
        assert open_case(tmp_path / "run2_9.vtu").steps() == [TIMELESS]
    assert "'run2_*.vtu'" in said[0]
    save(grid(), tmp_path / "run3_9.vtu")
    with pytest.raises(InputError, match="order is unclear"):
        open_case(tmp_path / "run*.vtu")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.szplt", b"#!SZPLT", "SZL.*plt"),
        ("a.plt", b"#!TDV999", "version of binary Tecplot.*as text"),
        ("a.sim", b"x", "STAR-CCM.*EnSight Gold"),
        ("a.res", b"x", "CFX.*CGNS"),
        ("a.xmf", b"<Xdmf><Domain><Grid/></Domain></Xdmf>", "XDMF grid has no Topology"),
        ("a.cgns", b"not a CGNS file", "CGNS"),
        ("a.cas.h5", b"not HDF5", "not an HDF5 file"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(name, content, words, tmp_path, capfd):
    (tmp_path / name).write_bytes(content)
    assert is_case(tmp_path / name) and not is_case(tmp_path / "vizdask.yaml")
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        open_case(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_a_missing_piece_is_named(tmp_path):
    path = formats.exodus_split(tmp_path)
    (tmp_path / "box.e.2.1").unlink()
    with pytest.raises(InputError, match=r"piece 1 of box\.e\.2"):
        open_case(path)


@pytest.mark.parametrize("write", [formats.vtm, formats.exodus, formats.ensight])
def test_parts_choose_blocks(write, tmp_path):
    case = open_case(write(tmp_path), ["r*"])
    assert (case.parts(), case.piece_count, case.outline().cells) == (["right"], 1, 12)
    assert case.mesh(0).points[:, 0].min() == 2
    with pytest.raises(InputError, match="Did you mean 'left'"):
        open_case(case.path, ["right", "lefy"])


def test_planning_opens_only_the_ends_of_a_series(tmp_path):
    for number in range(200):
        (tmp_path / f"f{number}.vtu").write_text("not yet")
    bare = grid()
    bare.GetCellData().RemoveArray("p")
    for number, data in ((0, grid()), (1, bare), (198, grid())):
        save(data, tmp_path / f"f{number}.vtu")
    said = []
    with remarks_to(said.append):
        case = open_case(tmp_path)
        steps = case.steps()
        assert all(case.fields(step) == {"p", "U"} for step in steps)
        assert len({case.mesh_version(step) for step in steps}) == 200
    assert len(said) == 1 and "f199.vtu" in said[0]
    with pytest.raises(DamagedFileError, match=r"f1\.vtu.*no cell field 'p' at time 1"):
        read_cells(case, "p", steps[1], 0, case.mesh(0))


def test_a_file_is_read_once_for_all_its_pieces(tmp_path, monkeypatch):
    case, calls, load = open_case(formats.exodus(tmp_path)), [], loading.load
    monkeypatch.setattr(loading, "load", lambda *given: calls.append(given[1]) or load(*given))
    meshes = [case.mesh(piece) for piece in (0, 1, 0, 1)]
    for piece in (0, 1):
        read_cells(case, "p", case.steps()[1], piece, meshes[piece])
    assert calls == [(), ("p",)]
    assert [patch.kind for patch in meshes[0].patches] == ["skin"]


@pytest.mark.parametrize("write", [formats.vtu_raw, formats.vti, formats.vtm, formats.exodus])
def test_large_files_are_planned_from_their_headers(write, tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_FILE_BYTES", 100)
    case = open_case(write(tmp_path))
    step = case.steps()[0]
    assert case.outline() is None and not list(case.point_blocks(0))
    assert case.cell_counts()[0] == formats.CELLS
    infos = [case.field_info(name, step) for name in sorted(case.fields(step))]
    assert [(info.association, info.components) for info in infos] == [("point", 3), ("cell", 1)]
    assert case.extremes("p", step)[0] == formats.scalar(np.full(3, 0.5), step.time)


def crash(source):
    os.kill(os.getpid(), signal.SIGSEGV)


def hang(source):
    signal.pause()


def swell(source):
    return len(np.empty(1 << 32, np.uint8))


@pytest.mark.parametrize(
    ("question", "words"), [(crash, "crashed"), (hang, "did not finish"), (swell, "memory")]
)
def test_a_reader_cannot_take_planning_down(question, words, tmp_path, monkeypatch):
    path = formats.vtu(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(DamagedFileError, match=f"box.vtu.*{words}"):
        patch.setattr(reader_process, "PATIENCE_S", 1 if question is hang else 30)
        reader_process.ask(question, DataFile(path))
    assert open_case(path).outline().cells == formats.CELLS


def test_opening_a_result_imports_no_vtk(tmp_path):
    code = "import sys, pathlib, vizdask.sources as c; c.open_case(pathlib.Path(sys.argv[1]))"
    code += "; sys.exit('vtkmodules' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, formats.vtu(tmp_path)], check=True, timeout=60)


@pytest.mark.parametrize(
    ("write", "parse"),
    [
        (formats.pvd, read_pvd),
        (formats.series, indexes.read_series),
        (formats.vtm, lambda path: indexes.leaves(DataFile(path))),
        (formats.pvtu, lambda path: indexes.leaves(DataFile(path))),
        (formats.ensight, read_case),
        (formats.exodus, check_size),
    ],
)
def test_damaged_indexes_give_clear_errors(write, parse, tmp_path):
    path, random, refused = write(tmp_path), np.random.default_rng(1), 0
    whole = path.read_bytes()
    for trial in range(300):
        content = bytearray(whole[: random.integers(1, len(whole))] if trial % 3 == 0 else whole)
        for place in random.integers(min(len(content), 1500), size=trial % 3):
            content[place] ^= 1 << random.integers(8)
        mutant = path.with_name(f"{trial}{path.name}")
        mutant.write_bytes(content)
        try:
            parse(mutant)
        except InputError as error:
            assert str(tmp_path) in str(error)
            refused += 1
    assert refused > 50


def test_an_index_that_lists_itself_is_refused(tmp_path):
    entry = '<DataSet file="loop.vtm"/>'
    body = f"<VTKFile><vtkMultiBlockDataSet>{entry * 2}</vtkMultiBlockDataSet></VTKFile>"
    with pytest.raises(DamagedFileError, match="lists itself"):
        open_case(formats.text(tmp_path / "loop.vtm", body))


@pytest.mark.parametrize(("starts", "stops"), [(1, 11), (4, 7), (11, 1)])
def test_fields_may_start_and_stop_within_a_series(starts, stops, tmp_path):
    for number in range(12):
        data = grid(number)
        for name in ["mean"] * (number >= starts) + ["early"] * (number < stops):
            formats.add(data.GetCellData(), name, np.ones(data.GetNumberOfCells()))
        save(data, tmp_path / f"flow_{number}.vtu")
    case = open_case(tmp_path / "flow_*.vtu")
    having = {f: [f in case.fields(s) for s in case.steps()] for f in ("mean", "early")}
    assert having["mean"] == [number >= starts for number in range(12)]
    assert having["early"] == [number < stops for number in range(12)]


@pytest.mark.parametrize("edited", range(3))
def test_a_change_to_any_of_a_few_pieces_is_noticed(edited, tmp_path):
    for part in range(3):
        save(grid(shift=(4 * part, 0, 0)), tmp_path / f"{part}.vtu")
    listed = "".join(f'<DataSet timestep="0" part="{n}" file="{n}.vtu"/>' for n in range(3))
    index = tmp_path / "a.pvd"
    index.write_text(f'<VTKFile type="Collection"><Collection>{listed}</Collection></VTKFile>')
    case = open_case(index)
    before = case.field_version("p", case.steps()[0])
    os.utime(tmp_path / f"{edited}.vtu", (1, 1))
    assert open_case(index).field_version("p", case.steps()[0]) != before


def test_many_pieces_are_sampled_only_beyond_100000_files(tmp_path):
    piece = save(grid(), tmp_path / "piece.vtu").read_bytes()
    for part in range(40):
        (tmp_path / f"{part}.vtu").write_bytes(piece)
    listed = "".join(f'<Piece Source="{part}.vtu"/>' for part in range(40))
    index = tmp_path / "f0.pvtu"
    index.write_text(f"<VTKFile><PUnstructuredGrid>{listed}</PUnstructuredGrid></VTKFile>")
    for step in range(1, 2501):
        (tmp_path / f"f{step}.pvtu").symlink_to(index)
    case = open_case(tmp_path)
    within, beyond = case.steps()[-2:]
    before = [case.field_version("p", step) for step in (within, beyond)]
    os.utime(tmp_path / "20.vtu", (1, 1))
    assert open_case(tmp_path).field_version("p", within) != before[0]
    assert open_case(tmp_path).field_version("p", beyond) == before[1]
