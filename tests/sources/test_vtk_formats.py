"""Each format gives back the box and the formulas that were written, or else an error."""

import itertools
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import formats
from tests.support.formats import CELLS, TIMES, measure, read_cells, scalar, vector
from vizdask.errors import InputError
from vizdask.sources import is_case, open_case
from vizdask.sources.remarks import remarks_to

USUAL = {"p": scalar, "U": vector}
JOINED = {"p": scalar, "U_": vector}  # from U_x, U_y and U_z
STATES = {"Density": scalar, "Momentum": vector}
# The writer, the times, the fields, and the file that is cut short.
KINDS = {
    "vtu": ((), USUAL, "box.vtu"),
    "vtu_raw": ((), USUAL, "box.vtu"),
    "legacy": ((), USUAL, "box.vtk"),
    "legacy_binary": ((), USUAL, "box.vtk"),
    "vti": ((), USUAL, None),
    "vts": ((), USUAL, None),
    "vtr": ((), USUAL, None),
    "pvtu": ((), USUAL, "box_1.vtu"),
    "vtm": ((), USUAL, None),
    "vtpc": ((), USUAL, None),
    "pvd": (TIMES, USUAL, "1_10.0.vtu"),
    "series": (TIMES, USUAL, "box2.vtm"),
    "numbered": (TIMES, USUAL, None),
    "vtkhdf": (TIMES, USUAL, "box.vtkhdf"),
    "exodus": (TIMES, JOINED, "box.e"),
    "exodus_split": (TIMES, JOINED, None),
    "ensight": (TIMES, USUAL, "box.geo p.009 U.007"),
    "ensight_text": (TIMES, USUAL, "box.geo p.009 U.007"),
    "tecplot": (TIMES, {"p": scalar, "q": scalar}, "box.dat"),
    "plot3d": ((0.0,), STATES, "box.xyz box.q"),
    "plot3d_text": ((0.0,), STATES, "box.xyz box.q"),
    "xdmf": (TIMES, USUAL, "box.xmf"),
    "nek5000": (TIMES, {"Pressure": scalar, "Velocity": vector}, "box0.f00001 box0.f00003"),
    "fluent": ((), {"PRESSURE": scalar}, "box.cas box.dat"),
}
# These are single by definition.
SINGLE = {"ensight", "nek5000"}


def check_step(case, step, fields, dtype=None):
    case, volume = case.at(step), 0.0
    for piece in range(case.piece_count):
        mesh = case.mesh(piece).solid()
        volumes, centres, gaps = measure(mesh)
        cells, labels = np.flatnonzero(volumes), np.unique(mesh.face_points)
        labels = labels[: len(labels) if len(cells) else 0]
        np.testing.assert_allclose(volumes[cells], 1)
        np.testing.assert_allclose(gaps, 0, atol=1e-9)
        volume += volumes.sum()
        for name, formula in fields.items():
            if case.field_info(name, step).association == "cell":
                values, where = read_cells(case, name, step, piece, mesh, cells), centres[cells]
            else:
                values, where = case.read_points(name, step, piece, labels), mesh.points[labels]
            assert dtype is None or values.dtype == dtype
            np.testing.assert_allclose(values.ravel(), formula(where, step.time).ravel(), 1e-5)
    assert volume == pytest.approx(CELLS)


@pytest.mark.parametrize("kind", KINDS)
def test_a_format_gives_back_what_was_written(kind, tmp_path, capfd):
    times, fields, _ = KINDS[kind]
    folder = tmp_path / "é and space"
    folder.mkdir()
    path = getattr(formats, kind)(folder)
    capfd.readouterr()
    assert is_case(path) and is_case(folder)
    said, dtype = [], np.float32 if kind in SINGLE else np.float64
    with remarks_to(said.append):
        case = pickle.loads(pickle.dumps(open_case(path)))
        steps = case.steps()
        assert [step.time for step in steps if step.name != "steady"] == list(times)
        assert open_case(folder).steps() == steps
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda step: check_step(case, step, fields, dtype), steps))
        for step, name in itertools.product(steps, fields):
            assert case.why_incomplete(name, step) is None
            assert case.written(name, step) > 0
    outline = case.outline()
    assert (outline.cells, outline.is_solid) == (CELLS, True)
    np.testing.assert_allclose(outline.bounds, [(0, 0, 0), formats.SHAPE])
    name, last = next(iter(fields)), steps[-1]
    inset = 0.5 if case.field_info(name, last).association == "cell" else 0
    ends = scalar(np.add(outline.bounds, [[inset], [-inset]]), last.time)
    assert case.extremes(name, last) == pytest.approx(ends, rel=1e-5)
    assert len({case.at(step).mesh_digest(0) for step in steps}) == 1
    assert len({case.field_version(name, step) for step in steps}) == len(steps)
    if kind.startswith(("exodus", "ensight", "nek")):
        assert len({case.mesh_version(step) for step in steps}) == 1
    assert (said, capfd.readouterr()) == ([], ("", ""))


@pytest.mark.parametrize(
    ("kind", "victim"),
    [(k, name) for k, (*_, cut) in KINDS.items() for name in (cut or "").split()],
)
def test_a_file_that_is_cut_short_is_named(kind, victim, tmp_path, capfd):
    times, fields, _ = KINDS[kind]
    (tmp_path / "whole").mkdir()
    name = getattr(formats, kind)(tmp_path / "whole").name
    content = (tmp_path / "whole" / victim).read_bytes()
    capfd.readouterr()
    # The text formats end with parts that may be left out.
    end = content.rindex(b"(39 (2") - 5 if victim == "box.cas" else len(content) - 20
    for size in (np.random.default_rng(len(content)).integers(end), end):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / str(size))
        (folder / victim).write_bytes(content[:size])
        with pytest.raises(InputError, match=victim):
            case = open_case(folder / name)
            assert len(case.steps()) == max(len(times), 1)
            for step in case.steps():
                check_step(case, step, fields)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("kind", "victim"),
    [
        *(("vtu", "box.vtu"), ("legacy", "box.vtk"), ("pvtu", "box_1.vtu")),
        *(("pvd", "1_10.0.vtu"), ("vtkhdf", "box.vtkhdf"), ("exodus", "box.e")),
        *(("exodus_split", "box.e.2.1"), ("ensight", "p.009"), ("ensight_text", "p.009")),
        *(("xdmf", "box.xmf"), ("nek5000", "box0.f00003"), ("fluent", "box.dat")),
        *(("plot3d", "box.q"), ("tecplot", "box.dat"), ("legacy_binary", "box.vtk")),
    ],
)
def test_a_file_that_is_being_written_or_is_gone_is_told_without_reading(kind, victim, tmp_path):
    case, field = open_case(getattr(formats, kind)(tmp_path)), next(iter(KINDS[kind][1]))
    step, content = case.steps()[-1], (tmp_path / victim).read_bytes()
    only_reading_tells = kind in ("plot3d", "tecplot", "legacy_binary")
    for size in [0] if only_reading_tells else [0, len(content) - 20]:
        (tmp_path / victim).write_bytes(content[:size])
        assert victim in case.why_incomplete(field, step)
        assert case.written(field, step) > 0
    (tmp_path / victim).unlink()
    assert victim in case.why_incomplete(field, step)
    assert case.written(field, step) == 0
    assert case.field_version(field, step) and case.mesh_version(step) and case.fields(step)


@pytest.mark.parametrize("kind", ["pvd", "series", "numbered", "ensight", "nek5000"])
def test_versions_outlast_a_move_and_a_rewritten_list_of_steps(kind, tmp_path):
    def versions(path):
        case, field = open_case(path), next(iter(KINDS[kind][1]))
        return [(case.field_version(field, s), case.mesh_version(s)) for s in case.steps()]

    (tmp_path / "here").mkdir()
    path = getattr(formats, kind)(tmp_path / "here")
    before = versions(path)
    path = (tmp_path / "here").rename(tmp_path / "there") / path.name
    if path.exists():
        path.write_text(path.read_text() + "\n")
    assert versions(path) == before


def test_a_series_opens_though_its_first_step_is_purged(tmp_path):
    for number in range(3):
        formats.save(formats.grid(), tmp_path / f"{number}.vtkhdf", "IOHDF", "vtkHDFWriter")
    listed = "".join(f'<DataSet timestep="{n}" file="{n}.vtkhdf"/>' for n in range(3))
    formats.text(tmp_path / "a.pvd", f"<VTKFile><Collection>{listed}</Collection></VTKFile>")
    (tmp_path / "0.vtkhdf").unlink()
    case = open_case(tmp_path / "a.pvd")
    assert [bool(case.why_incomplete("p", step)) for step in case.steps()] == [True, False, False]


@pytest.mark.parametrize(
    ("stored", "given"), [("f4", np.float32), ("f8", np.float64), ("i4", np.float64)]
)
def test_values_keep_all_their_digits(stored, given, tmp_path):
    data, written = formats.grid(), (2**24 + 1.1 * np.arange(CELLS)).astype(stored)
    formats.add(data.GetCellData(), "p", written)
    case = open_case(formats.save(data, tmp_path / "box.vtu"))
    values = read_cells(case, "p", case.steps()[0], 0, case.mesh(0))
    assert (values.dtype, values[:, 0].tolist()) == (given, written.tolist())


def _with_tensor(order):
    data, parts = formats.grid(), formats.tensor(formats.box()[2])
    formats.add(data.GetCellData(), "S", np.transpose([parts[name] for name in order]))
    return data


def _tensor_in_vtu(folder):
    return formats.save(_with_tensor(("11", "22", "33", "12", "23", "13")), folder / "box.vtu")


def _tensor_in_exodus(folder):
    data = _with_tensor(("11", "22", "33", "12", "13", "23"))
    blocks = formats.model.vtkPartitionedDataSetCollection()
    blocks.SetPartition(0, 0, data)
    path = formats.save(blocks, folder / "box.e", "IOIOSS", "vtkIOSSWriter")
    # The writer's names are in an order that the reader leaves as six scalars.
    path.write_bytes(path.read_bytes().replace(b"S_yz", b"S_xz").replace(b"S_zx", b"S_yz"))
    return path


@pytest.mark.parametrize(
    "write", [_tensor_in_vtu, _tensor_in_exodus, formats.ensight, formats.ensight_text]
)
def test_symmetric_tensors_come_row_by_row(write, tmp_path):
    case = open_case(write(tmp_path))
    step = case.steps()[0]
    (name,) = (name for name in case.fields(step) if name.startswith("S"))
    values = read_cells(case, name, step, 0, case.mesh(0))
    assert (values[0] - 0.5).tolist() == [11, 12, 13, 22, 23, 33]
