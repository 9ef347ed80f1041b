"""Each format gives back the box and the formulas that were written, or else an error."""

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


def check_step(case, step, fields):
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
            assert values.dtype == np.float32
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
    said = []
    with remarks_to(said.append):
        case = pickle.loads(pickle.dumps(open_case(path)))
        steps = case.steps()
        assert [step.time for step in steps if step.name != "steady"] == list(times)
        assert open_case(folder).steps() == steps
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda step: check_step(case, step, fields), steps))
    outline = case.outline()
    assert (outline.cells, outline.is_solid) == (CELLS, True)
    np.testing.assert_allclose(outline.bounds, [(0, 0, 0), formats.SHAPE])
    name, last = next(iter(fields)), steps[-1]
    inset = 0.5 if case.field_info(name, last).association == "cell" else 0
    ends = scalar(np.add(outline.bounds, [[inset], [-inset]]), last.time)
    assert case.extremes(name, last) == pytest.approx(ends, rel=1e-5)
    assert len({case.at(step).mesh_digest(0) for step in steps}) == 1
    assert len({repr(case.field_stamp(name, step)) for step in steps}) == len(steps)
    if kind.startswith(("exodus", "ensight", "nek")):
        assert len({repr(case.at(step).mesh_stamp()) for step in steps}) == 1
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
