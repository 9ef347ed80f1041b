"""A mirrored or repeated part of a model looks like the whole."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import pixels, render, values
from vizdask.errors import InputError

# Symmetric about y = 0, and about z = 0.
FIELDS = {
    "p": lambda x, y, z, t: t * x + np.cos(2 * y) + z * z,
    "U": lambda x, y, z, t: (1 + y * y + x * t, np.sin(2 * y) * (x + 0.3), z * (x - y * y)),
    "u": lambda x, y, z, t: x,
    "w": lambda x, y, z, t: y,
    "vorticityPrime2Mean": lambda x, y, z, t: (1 + x, 0, 0, 1, 0, 1),
    "vorticity": lambda x, y, z, t: (y * z, z * (1 + x), y * (2 - x)),
}
VARIABLES = {
    "p": {},
    "U": {},
    "v": {"expr": "U.y"},
    "curl x": {"expr": "curl(U).x"},
    "curl y": {"expr": "curl(U).y"},
    "curl z": {"expr": "curl(U).z"},
    "stored curl": {"expr": "vorticity.z + 2 * vorticity.y"},
    "shear": {"expr": "grad(U).yx + grad(U).xy + grad(p).y"},
    "of scalars": {"expr": "vector(u / 2, w / 2, 0).y"},
    "variance": {"expr": "vorticityPrime2Mean.xx"},
    "slope": {"expr": "mag(grad(U.x))"},
    "Q": {"expr": "qcriterion(U)"},
    "side": {"expr": "max(U.y, 0)"},
    "slanted": {"expr": "y + dot(U, vector(1, 2, 3))"},
    "most v": {"max": "v"},
    "flow": {"lic": "U"},
}
NOT_LINEAR = ("Q", "side", "slope")
VIEWS = {
    "cut": {"slice": {"z": 0.4}},
    "middle": {"slice": {"y": 0}, "clip": {"x": [0.2, 0.8], "z": [-0.8, -0.2]}},
    "beyond": {"slice": {"y": -0.4}},
    "walls": {"surface": ["xmin", "xmax"]},
    "level": {"iso": {"p": 1.45}, "body": "xmax", "variables": ["v", "curl z", "flow"]},
}
HALF, WHOLE = np.linspace(0, 1, 6), np.linspace(-1, 1, 11)


def solve(folder, ys, zs, planes):
    """`planes` are the patches that become planes of symmetry."""
    case = foam.write_case(folder / "case", foam.hexes(5, ys, zs), FIELDS, "12")
    boundary = case / "constant/polyMesh/boundary"
    for name in planes:
        kinds = (b"%s { type %s" % (name, kind) for kind in (b"patch", b"symmetryPlane"))
        boundary.write_bytes(boundary.read_bytes().replace(*kinds))
    for file in case.glob("[12]/*"):
        content = file.read_bytes()
        for name in planes:
            condition = b"%s { type symmetryPlane; }\nunused%s { type" % (name, name)
            content = content.replace(b"%s { type" % name, condition)
        file.write_bytes(content)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirrors")
    models = {
        "whole": (WHOLE, WHOLE, [], "none"),
        "half": (HALF, WHOLE, [b"ymin"], "y"),
        "quarter": (HALF, HALF, [b"ymin", b"zmin"], ["y", {"z": 0}]),
    }
    for name, (ys, zs, planes, mirror) in models.items():
        solve(folder / name, ys, zs, planes)
        keys = {"variables": VARIABLES, "views": VIEWS, "mirror": mirror, "size": [96, 90]}
        render(folder / name, case="case", **keys)
    return folder


@pytest.mark.parametrize("model", ["half", "quarter"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_mirrored_part_equals_the_whole(drawn, model, view):
    for variable in VIEWS[view].get("variables", VARIABLES):
        name = f"{view}/{variable}"
        whole, part = (values(drawn / each, name) for each in ("whole", model))
        assert np.isfinite(whole).mean() > 0.1
        if (view, variable) == ("middle", "of scalars"):  # to the solver, w is no component
            continue
        if variable in NOT_LINEAR:  # on the mirror, the half has the formula of the cells' mean
            assert np.nanmax(np.abs(part - whole)) < 0.15, name
            assert view == "middle" or np.nanmedian(np.abs(part - whole)) < 1e-5, name
            continue
        np.testing.assert_allclose(part, whole, atol=1e-4, err_msg=name)
        if np.nanmax(np.abs(whole)) < 1e-4:  # its range is then only rounding
            continue
        differences = np.abs(pixels(drawn / model, name) - pixels(drawn / "whole", name))
        assert (differences > 2).mean() < 0.002, name


def test_a_patch_in_the_mirror_keeps_its_values(tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(2), {"U": lambda x, y, z, t: (0, 0, 1 + z)})
    wall = {"surface": "zmin", "mirror": "z"}
    views = {side: wall | {"camera": side} for side in ("top", "bottom")}
    render(tmp_path, case="case", variables={"w": {"expr": "U.z"}}, views=views)
    assert [np.nanmean(values(tmp_path, f"{side}/w")) for side in views] == [1, -1]


@pytest.mark.parametrize("text", ["sqrt(x**2 + y**2)", "y * U.x - x * U.y", "grad(U.z).z / 2"])
def test_a_quantity_that_all_sectors_share_has_an_iso_surface(text, tmp_path):
    solve(tmp_path, 2, 2, [])
    view = {"iso": {"v": 0.3}, "repeat": {"axis": "z", "count": 4}, "interpolate": "smooth"}
    render(tmp_path, case="case", variables={"v": {"expr": text}}, views={"v": view})
    assert np.nanmedian(values(tmp_path, "v/v")) == pytest.approx(0.3, abs=1e-4)


def test_a_repeated_sector_has_its_vectors_turned(tmp_path):
    fields = {"U": lambda x, y, z, t: (x - 2 * y, y + 2 * x, z)}
    foam.write_case(tmp_path / "case", foam.hexes(4), fields)
    view = {"slice": {"z": 0.4}, "repeat": {"axis": "z", "count": 4}, "interpolate": "flat"}
    view["region"] = {"x": [-1, 1], "y": [-1, 1]}
    variables = {"u": {"expr": "U.x"}, "spin": {"expr": "curl(U).z"}, "at": {"expr": "y"}}
    render(tmp_path, case="case", variables=variables, views={"v": view})
    centres = np.repeat(np.arange(-0.875, 1, 0.25), 8)
    x, y = np.meshgrid(centres, centres[::-1])
    np.testing.assert_allclose(values(tmp_path, "v/u"), x - 2 * y, atol=1e-5)
    np.testing.assert_allclose(values(tmp_path, "v/at"), y, atol=1e-5)
    np.testing.assert_allclose(values(tmp_path, "v/spin"), 4, atol=1e-4)


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        ({"slice": {"z": 0.4}, "mirror": {"y": 0.5}}, "mirror at y = 0.5 cuts the mesh.*0 to 1"),
        ({"iso": {"v": 0.1}, "mirror": "y"}, "'v' has other values on the model's copies"),
        ({"surface": "*", "mirror": {"origin": [0, 0, 0], "normal": [1, -1, 0]}}, "cuts the mesh"),
        ({"surface": "*", "repeat": {"axis": "z", "count": 3, "angle": 0}}, "on one another"),
        ({"slice": {"z": 0.4}, "mirror": "w"}, "write x, y or z"),
    ],
)
def test_a_mirror_that_would_give_a_wrong_picture_is_refused(view, cause, tmp_path):
    solve(tmp_path, 2, 2, [])
    with pytest.raises(InputError, match=cause):
        render(tmp_path, case="case", variables={"v": {"expr": "U.y"}}, views={"v": view})
