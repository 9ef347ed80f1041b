"""XDMF as solvers write it."""

import os

import h5py
import numpy as np
import pytest

from tests.support import xdmf
from tests.support.formats import box, lattice, measure, scalar, vector
from tests.support.parsed import blocks, points
from tests.support.results import assert_field, opened, samples, times
from tests.support.xdmf import attribute, heavy, item, mesh, tag, temporal
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

POINTS, CELLS, CENTRES = box()
BARE = "xpointer(/Xdmf/Domain/Grid[@GridType='Uniform'][1]/*[self::Topology or self::Geometry])"


def at(time, *content):
    return tag("Grid", tag("Time", Value=time), *content)


@pytest.mark.parametrize("shares_mesh", [True, False])
def test_a_series_for_each_field_is_one_mesh_with_all_fields(shares_mesh, tmp_path):
    with h5py.File(tmp_path / "flow.h5", "w") as file:

        def copy(name):
            return mesh(POINTS, CELLS, store=lambda key, a: heavy(file, f"{name}/{key}", a))

        grids = [tag("Grid", copy("bare"), Name="mesh", GridType="Uniform")]
        for name, formula, own in (("f", scalar, (1, 2, 3, 4, 5)), ("U", vector, (2, 4))):
            steps = [
                at(
                    t,
                    tag("xi:include", xpointer=BARE) if shares_mesh else copy(f"{name}{t}"),
                    attribute(name, heavy(file, f"{name}/{t}", formula(POINTS, t))),
                )
                for t in own
            ]
            grids.append(temporal(*steps, Name=name))
    case, said = opened(xdmf.write(tmp_path / "flow.xdmf", *grids))
    assert (times(case), case.parts(), case.piece_count, said) == ([1, 2, 3, 4, 5], ["mesh"], 1, [])
    assert ["U" in case.fields(step) for step in case.steps()] == [False, True] * 2 + [False]
    assert_field(case, "f", scalar)
    assert_field(case, "U", vector, case.steps()[1::2])
    assert len({case.mesh_version(step) for step in case.steps()}) == (1 if shares_mesh else 5)


PLANE = lattice((5, 3, 1)) * [0.5, 2, 1] + [10, 20, 0]
SPACE = lattice((5, 3, 2)) * [0.5, 2, 3] + [10, 20, 30]
AXES = [np.unique(axis) for axis in SPACE.T]


@pytest.mark.parametrize(
    ("kind", "layout", "arrays"),
    [
        ("2DCoRectMesh", "ORIGIN_DXDY", [[20, 10], [2, 0.5]]),
        ("2DCORECTMesh", "Origin_DxDyDz", [[0, 20, 10], [1, 2, 0.5]]),
        ("2DRectMesh", "VXVY", AXES[:2]),
        ("2DSMesh", "XY", [PLANE[:, :2]]),
        ("2DSMesh", "X_Y", PLANE.T[:2]),
        ("3DCoRectMesh", "ORIGIN_DXDYDZ", [[30, 20, 10], [3, 2, 0.5]]),
        ("3DRectMesh", "VXVYVZ", AXES),
        ("3DSMesh", "X_Y_Z", SPACE.T),
    ],
)
def test_structured_meshes_lie_where_they_say(kind, layout, arrays, tmp_path):
    points, counts = (PLANE, "3 5") if kind[0] == "2" else (SPACE, "2 3 5")
    grid = tag(
        "Grid",
        tag("Topology", TopologyType=kind, Dimensions=counts),
        tag("Geometry", *map(item, arrays), GeometryType=layout),
        attribute("f", item(scalar(points))),
    )
    case = open_case(xdmf.write(tmp_path / "a.xmf", grid))
    np.testing.assert_array_equal(case.outline().bounds, points[[0, -1]])
    assert_field(case, "f", scalar)


def test_arrays_are_slabs_functions_references_and_raw_files(tmp_path):
    stored = [scalar(CENTRES, t) for t in (0.5, 0.75)]
    (tmp_path / "raw").write_bytes(b"head" + POINTS.astype(">f8").tobytes())
    raw = {"Format": "Binary", "Endian": "Big", "Seek": 4, "Precision": 8, "Dimensions": "60 3"}
    with h5py.File(tmp_path / "heavy.h5", "w") as file:
        whole = heavy(file, "p", np.array(stored)).replace("heavy.h5", "&Heavy;")
    points = tag("DataItem", "/Xdmf/Domain/DataItem[@Name='points']", Reference="XML")
    x, y = (
        tag("DataItem", item([[0, axis], [1, 1], [60, 1]]), points, ItemType="HyperSlab")
        for axis in (0, 1)
    )
    steps = [
        tag(
            "Grid",
            tag("Topology", Reference="/Xdmf/Domain/Topology[1]"),
            tag("Geometry", points),
            attribute(
                "p",
                tag("DataItem", item([[n, 0], [1, 1], [1, 24]]), whole, ItemType="HyperSlab"),
                Center="Cell",
            ),
            attribute(
                "q",
                tag("DataItem", f"/gone/heavy.h5:/p|{n} 0:1 1:1 24:2 24", Format="HDF"),
                Center="Cell",
            ),
            attribute(
                "V",
                tag("DataItem", x, y, ItemType="Function", Function="JOIN($1, -2*$0, 0*$0 + 1)"),
            ),
        )
        for n in (0, 1)
    ]
    path = xdmf.write(
        tmp_path / "a.xmf",
        tag("DataItem", "raw", Name="points", **raw),
        tag("Topology", item(CELLS + 1), Type="Hexahedron", BaseOffset=1),
        temporal(tag("Time", item([0.5, 0.25, 2]), TimeType="HyperSlab"), *steps),
        head='<!DOCTYPE Xdmf SYSTEM "Xdmf.dtd" [<!ENTITY Heavy "heavy.h5">]>',
    )
    case = open_case(path)
    assert times(case) == [0.5, 0.75]
    assert_field(case, "p", scalar)
    assert_field(case, "q", scalar)
    assert_field(case, "V", lambda places, _: places[:, [1, 0, 2]] * [1, -2, 0] + [0, 0, 1])


def test_a_mixed_topology_has_polyhedra_and_lines(tmp_path):
    points, (one, two, three), _ = box((3, 1, 1))
    sides = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
    stream = [9, *one, 2, 2, 0, 1, 16, 6, *(n for side in two[sides] for n in (4, *side))]
    stream += [8, *three[[0, 1, 2, 4, 5, 6]]]
    grid = tag(
        "Grid", mesh(points, stream, "Mixed"), attribute("f", item([1, 2, 3, 4]), Center="Cell")
    )
    case = open_case(xdmf.write(tmp_path / "a.xmf", grid))
    np.testing.assert_allclose(measure(case.mesh(0))[0], [1, 0, 1, 0.5])
    assert len(case.mesh(0).neighbour) == 1
    assert samples(case, "f", case.steps()[0])[1].ravel().tolist() == [1, 2, 3, 4]


def test_steps_in_files_of_their_own_are_watched_and_have_parts(tmp_path):
    for time in (1, 2):
        blocks = []
        with h5py.File(tmp_path / f"{time}.h5", "w") as file:
            for name, x in (("left", 0), ("right", 2)):
                points, cells, _ = box((2, 3, 2), (x, 0, 0))
                values = attribute("f", heavy(file, name, scalar(points, time)))
                blocks.append(tag("Grid", mesh(points, cells), values, Name=name))
        whole = tag("Grid", tag("Time", Value=time), *blocks, GridType="Collection")
        xdmf.write(tmp_path / f"step{time}.xmf", whole)
    pointer = "xpointer(//Xdmf/Domain/Grid)"
    includes = [tag("xi:include", href=f"step{t}.xmf", xpointer=pointer) for t in (1, 2)]
    case = open_case(xdmf.write(tmp_path / "all.xmf", temporal(*includes)))
    assert (times(case), case.parts()) == ([1, 2], ["left", "right"])
    assert_field(case, "f", scalar)
    assert open_case(case.path, ["right"]).outline().cells == 12
    before = [case.field_version("f", step) for step in case.steps()]
    os.truncate(tmp_path / "2.h5", 1000)
    after = [case.field_version("f", step) for step in case.steps()]
    assert after[0] == before[0] and after[1] != before[1]
    assert "2.h5: it is cut short" in case.why_incomplete("f", case.steps()[1])


def test_tensors_plane_vectors_and_checkpoints(tmp_path):
    points = lattice((2, 2, 1))[:, :2]
    cells = np.array([[0, 1, 3], [0, 2, 3]])
    unknowns = np.array([[6, 2, 0, 7, 3, 1], [6, 4, 0, 7, 5, 1]])  # of x, and then of y
    finite = {"ItemType": "FiniteElementFunction", "Center": "Other", "ElementCell": "triangle"}
    finite |= {"ElementFamily": "CG", "ElementDegree": 1, "AttributeType": "Vector"}
    grid = tag(
        "Grid",
        mesh(points, cells, "Triangle"),
        attribute("R", item([[11, 12, 13, 22, 23, 33]] * 4), AttributeType="Tensor6"),
        attribute("u", item(unknowns) + item([1, 1, 1, 0, 0, 1, 0, 0]), **finite),
        attribute("short", item([1, 2, 3])),
    )
    case, said = opened(xdmf.write(tmp_path / "a.xmf", grid))
    assert_field(case, "R", lambda *_: [[11, 12, 13, 22, 23, 33]] * 4)
    assert_field(case, "u", lambda places, _: places)
    assert "'short' has 3 values for 4 nodes" in said[0]


SWELLING = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("content", "head", "words"),
    [
        (tag("Grid", mesh(POINTS, CELLS, "Hexahedron_64")), "", r":\d+: .*hexahedron_64.*ParaView"),
        (tag("Grid", mesh(POINTS[:9], CELLS)), "", "other than the 9"),
        (tag("Grid", mesh(POINTS, [9, 1, 2], "Mixed")), "", "cut short"),
        (tag("Grid", Reference="/Xdmf/Domain/Grid"), "", "refers to itself"),
        (tag("xi:include", xpointer="element(/1/1/1)"), "", "includes itself"),
        (tag("xi:include", href="http://127.0.0.1:1/a.xmf"), "", "URL"),
        ("&e10;", f'<!DOCTYPE Xdmf [<!ENTITY e0 "long text">{SWELLING}]>', "damaged"),
        ("&e;", '<!DOCTYPE Xdmf [<!ENTITY e SYSTEM "other.txt">]>', "damaged"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_named(content, head, words, tmp_path):
    (tmp_path / "other.txt").write_text(tag("Grid", mesh(POINTS, CELLS)))
    with pytest.raises(InputError, match=f"a.xmf.*{words}"):
        open_case(xdmf.write(tmp_path / "a.xmf", content, head=head))


def test_grids_of_one_time_are_blocks_if_their_names_recur_and_else_a_rerun(tmp_path):
    def series(name, *named):
        grids = [
            tag("Grid", tag("Time", Value=t), mesh(np.add(POINTS, [x, 0, 0]), CELLS), Name=label)
            for label, t, x in named
        ]
        return xdmf.write(tmp_path / name, temporal(*grids))

    path = series("a.xmf", ("fluid", 1, 0), ("solid", 1, 4), ("fluid", 2, 0), ("solid", 2, 5))
    assert [(b.name, points(b)[0, 0]) for b in blocks(path, 1)] == [("fluid", 0), ("solid", 5)]
    with remarks_to((said := []).append):
        path = series("b.xmf", ("s0", 1, 0), ("s1", 2, 4), ("s2", 2, 5))
        assert [(b.name, points(b)[0, 0]) for b in blocks(path, 1)] == [("mesh", 5)]
    assert "stored twice" in said[0]
