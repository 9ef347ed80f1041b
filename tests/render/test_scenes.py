"""Layers: how they blend, what their values are, and what is said when one is wrong."""

import shutil

import numpy as np
import pytest
import yaml

from tests.support import foam
from tests.support.campaigns import EXAMPLES, pixels, render, streak_angle, unit_square, values
from tests.support.scenes import SQUARE, exported, write_cloud
from vizdask.errors import InputError
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.stacks import weights_of

RIGHT, UP = unit_square()
FIELDS = {
    "p": lambda x, y, z, t: x + 2 * y + t,
    "h": lambda x, y, z, t: z,
    "one": lambda x, y, z, t: 1,
    "U": lambda x, y, z, t: (1, 1, 3),
}
RED, BLUE, GREY = np.array([[200, 0, 0], [0, 0, 255], [90, 100, 110]])


@pytest.fixture
def case(tmp_path):
    return foam.write_case(tmp_path / "case", foam.hexes(4), FIELDS, piece_of=lambda c: c[0] > 0.5)


def sheet(z, colour, opacity=1):
    return {"slice": {"z": z}, "color": "rgb({}, {}, {})".format(*colour), "opacity": opacity}


def scene(folder, layers, variables=None, size=(64, 64), **keys):
    view, more = SQUARE | {"layers": layers} | keys, {"variables": variables} if variables else {}
    return render(folder, case="case", views={"v": view}, size=size, **more)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("camera", ["top", "bottom"])
def test_two_translucent_sheets_blend_by_the_formula_in_either_order(order, camera, case, tmp_path):
    layers = [sheet(0.3, RED, 0.6), sheet(0.7, BLUE, 0.25)][::order]
    scene(tmp_path, layers, camera=camera, background="#5a646e")
    (far, behind), (near, front) = [(RED, 0.6), (BLUE, 0.25)][:: 1 if camera == "top" else -1]
    expected = front * near + (1 - front) * (behind * far + (1 - behind) * GREY)
    assert np.abs(pixels(tmp_path, "v/scene") - expected).max() <= 0.51  # no edge shows
    assert np.isnan(values(tmp_path, "v/scene")).all()


def test_sheets_that_cross_change_places_along_a_smooth_edge(case, tmp_path):
    slanted = sheet(0, BLUE) | {"slice": {"origin": [0.5, 0.5, 0.5], "normal": [0.3, 0.1, 1]}}
    scene(tmp_path, [sheet(0.5, RED), slanted])
    share, beyond = pixels(tmp_path, "v/scene")[..., 2] / 255, 3 * (RIGHT - 0.5) + UP - 0.5
    assert (share[beyond < -0.05] == 1).all() and (share[beyond > 0.05] == 0).all()
    assert ((share > 0) & (share < 1)).any(axis=1).mean() > 0.6
    np.testing.assert_allclose(share.mean(axis=1), 0.5 - (UP[:, 0] - 0.5) / 3, atol=0.004)


def test_values_are_the_nearest_layers_and_a_slice_has_its_legends_colours(case, tmp_path):
    variables = {"p": {"range": [1, 4]}, "h": {"range": [0, 1]}}
    layers = [
        {"slice": {"z": 0.2}},
        {"iso": {"h": 0.5}, "color": "h", "opacity": 0.4, "clip": {"x": [0.5, 1]}},
        {"surface": "zmax", "color": "white", "clip": {"x": [0.75, 1]}},
    ]
    views = {"v": SQUARE | {"layers": layers}, "plain": SQUARE | {"slice": {"z": 0.2}}}
    render(tmp_path, case=case, variables=variables, views=views)
    expected = np.select([RIGHT < 0.5, RIGHT < 0.75], [values(tmp_path, "plain/p"), 0.5], np.nan)
    np.testing.assert_allclose(values(tmp_path, "v/p"), expected, atol=1e-5)
    ours, theirs = (pixels(tmp_path, f"{name}/p")[:, :30] for name in ("v", "plain"))
    assert np.abs(ours - theirs).max() <= 2  # a neighbour in the colour map
    assert sorted(path.name for path in (tmp_path / "out/v").iterdir()) == ["h", "p"]


def test_each_variable_has_one_legend_and_one_range_over_its_layers(case, tmp_path):
    layers = [{"slice": {"z": z}, "color": "h"} for z in (0.3, 0.6)]
    layers.append({"surface": "xmin", "color": "U"})
    facts = render(
        tmp_path, case=case, views={"v": {"layers": layers}}, annotations=True, size=[320, 180]
    )
    (draw,) = (task.work for task in facts["plan"].tasks if task.kind.phase == "draw")
    assert draw.style.captions.legends == ("h  [m/s]", "|U|  [m/s]")
    assert len({colouring.palette for colouring in draw.style.colourings}) == 2
    low, high = draw.files.movie.ranges.settled()[0]
    assert 0.12 < low <= 0.3 + 1e-6 and 0.6 - 1e-6 <= high < 0.88


@pytest.mark.parametrize("camera", ["top", {"direction": [0, 0.6, 0.8], "up": [1, 0, 0]}])
def test_a_uniform_volume_follows_beers_law(camera, case, tmp_path):
    layers = [{"volume": {"opacity": [[0, 0], [2, 2.6]]}, "color": "one"}]
    variables = {"one": {"range": [-1, 0], "cmap": "gray_r"}}
    scene(tmp_path, layers, variables, camera=camera)
    path = 1 if camera == "top" else 1 / 0.8
    np.testing.assert_allclose(
        pixels(tmp_path, "v/scene")[32, 32], 255 * np.exp(-1.3 * path), atol=0.6
    )
    assert values(tmp_path, "v/scene")[32, 32] == pytest.approx(1, abs=1e-4)


def test_a_sheet_in_a_volume_is_dimmed_by_what_lies_before_it(case, tmp_path):
    smoke = {"volume": {"opacity": [[0, 0], [1, 3]]}, "color": "h"}
    variables = {"h": {"range": [-2, -1], "cmap": "gray_r"}}
    scene(tmp_path, [smoke, sheet(0.4, RED, 0.5)], variables)
    before, behind = np.exp(-1.5 * (1 - 0.4**2)), np.exp(-1.5 * 0.4**2)
    expected = before * (RED + behind * 255) / 2
    assert np.abs(pixels(tmp_path, "v/scene")[20:44, 20:44] - expected).max() < 1


def test_a_volume_is_mirrored_and_cut(case, tmp_path):
    layers = [{"volume": {"opacity": [[0, 1], [9, 1]]}, "color": "one"}]
    keys = {"mirror": {"z": 1}, "clip": {"z": [0.5, 1.75]}, "only": "x < 0.5"}
    scene(tmp_path, layers, {"one": {"range": [-1, 0], "cmap": "gray_r"}}, **keys)
    row = pixels(tmp_path, "v/scene")[32, :, 0]
    np.testing.assert_allclose(row[2:28], 255 * np.exp(-1.25), atol=4)
    assert (row[34:] == 255).all()


def test_curved_walls_are_smooth_and_creases_stay(tmp_path):
    def bent(point):
        angle, radius = 1.5 * (point[0] - 0.5), 0.6 + 0.4 * point[2]
        return 0.5 + radius * np.sin(angle), point[1], radius * np.cos(angle)

    cells = [
        foam.Cell(np.array(bent(c.centre)), [[*map(bent, f)] for f in c.faces])
        for c in foam.hexes(6, 1, 1)
    ]
    foam.write_case(tmp_path / "case", cells, FIELDS)
    scene(tmp_path, [{"surface": "*", "color": "white"}], size=(256, 256))
    row = pixels(tmp_path, "v/scene")[128, :, 0]
    assert np.ptp(row) > 40 and np.abs(np.diff(row)).max() <= 2
    foam.write_case(tmp_path / "box/case", foam.hexes(2), FIELDS)
    keys = {"camera": {"direction": [1, 0, 1], "up": [0, 1, 0], "height": 1}}
    scene(tmp_path / "box", [{"surface": "*", "color": "white"}], **keys)
    row = pixels(tmp_path / "box", "v/scene")[32, :, 0]
    assert np.ptp(row[:31]) <= 1 and np.ptp(row[33:]) <= 1 and abs(row[30] - row[33]) > 20


def test_a_hollow_is_darker_and_a_floor_takes_a_shadow(tmp_path):
    foam.write_case(tmp_path / "case", foam.with_hole(foam.hexes(5), 0.4, 0.6), FIELDS)
    corner = [{"surface": ["xmin", "zmin"], "color": "white"}]
    camera = {"direction": [1, 0, 1], "up": [0, 1, 0], "target": [0, 0.5, 0], "height": 1}
    scene(tmp_path, corner, camera=camera, size=(540, 540))
    row = pixels(tmp_path, "v/scene")[270, :, 0]
    assert row[265] < 0.9 * row[100] and row[275] < 0.9 * row[440]
    for floor in (False, True):
        shutil.copytree(tmp_path / "case", tmp_path / str(floor) / "case")
        body = [{"surface": "body", "color": "red"}]
        scene(tmp_path / str(floor), body, floor=floor, size=(128, 128))
    bare, shaded = (pixels(tmp_path / name, "v/scene")[64, :, 2] for name in ("False", "True"))
    assert (bare[78:] == 255).all() and shaded[79] < shaded[108] - 10 < 245
    np.testing.assert_array_equal(bare[54:74], shaded[54:74])


def test_a_body_that_the_mesh_cuts_open_has_a_lid(tmp_path):
    cells = [cell for cell in foam.hexes(3) if np.abs(cell.centre[:2] - 0.5).max() > 0.1]
    foam.write_case(tmp_path / "case", cells, FIELDS)
    views = {"cut": {"slice": {"z": 0.1}}, "cores": {"iso": {"h": 0.3}}}
    views = {name: SQUARE | view | {"body": "body"} for name, view in views.items()}
    render(tmp_path, case="case", variables="p", views=views)
    for name in views:
        assert (pixels(tmp_path, f"{name}/p")[24:40, 24:40] < 200).all()


def test_arrows_point_along_the_slice_and_leave_its_values(case, tmp_path):
    layer = {"slice": {"z": 0.4}, "arrows": "U"}
    variables = {"p": {"range": [-2, -1], "cmap": "gray"}, "U": {"range": [0, 1.5]}}
    views = {"v": SQUARE | layer | {"variables": "p"}}
    render(tmp_path, case=case, variables=variables, views=views, size=[840, 840])
    assert np.isfinite(values(tmp_path, "v/p")).all()
    # The one whose middle is here, in a square of its spacing.
    ink = 255 - pixels(tmp_path, "v/p")[390:420, 420:450, 0]
    up, right = (np.average(axis, weights=ink) - 14.5 for axis in np.mgrid[29:-1:-1, :30])
    assert right > 0.4 and up == pytest.approx(right, abs=0.2)  # its head is the heavier end
    assert ink[::-1].diagonal()[6:24].min() > 100 and not ink.diagonal()[:9].any()


def test_streaks_bands_and_edges_are_drawn_on_a_layer(case, tmp_path):
    variables = {"flow": {"lic": "U", "color": "one"}, "p": {"bands": 4, "range": [1, 4]}}
    scene(tmp_path, [{"iso": {"h": 0.4}}], variables, size=(200, 200))
    assert streak_angle(pixels(tmp_path, "v/flow")) == pytest.approx(45, abs=4)
    counts = np.unique(pixels(tmp_path, "v/p").reshape(-1, 3), axis=0, return_counts=True)[1]
    assert np.sort(counts)[-4:].sum() > 0.95 * counts.sum()
    scene(tmp_path, [sheet(0.4, [255] * 3) | {"edges": True}], size=(202, 202))
    assert np.flatnonzero(pixels(tmp_path, "v/scene")[25, 2:-2, 0] < 230).tolist() == [
        48,
        98,
        99,
        149,
    ]


def test_the_layers_of_a_variable_are_exported_together(case, tmp_path):
    seeds = {"points": [[0.3, 0.3, 0.5]]}
    layers = [{"slice": {"z": 0.4}, "interpolate": "flat"}, {"streamlines": "U", "seeds": seeds}]
    layers.append({"surface": "zmax", "color": "white"})
    render(tmp_path, case=case, variables="h", views={"v": {"layers": layers}}, formats="vtp")
    points, found, ends = exported(tmp_path, "v/h")
    np.testing.assert_allclose(found[points[:, 2] == 0.4], 0.375)
    inner = ends[np.abs(points[ends, 2] - 0.5) < 0.2]
    assert len(inner) > 10
    np.testing.assert_allclose(found[inner], points[inner, 2], atol=1e-5)


def test_a_comparison_has_two_panels_and_a_delta_is_left_out(case, tmp_path):
    baseline = foam.write_case(tmp_path / "baseline", foam.hexes(3), FIELDS | {"one": lambda *_: 5})
    variables = {"both": {"compare": "one"}, "change": {"delta": "one"}}
    view = SQUARE | {"layers": [{"slice": {"z": 0.4}}]}
    facts = render(tmp_path, case=case, baseline=baseline, variables=variables, views={"v": view})
    assert values(tmp_path, "v/both")[32, [16, 48]].tolist() == [5, 1]
    assert any("'change' is a delta" in note for note in facts["plan"].notes)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"surface": "xmin", "color": "pp"}, "'pp' is no variable, no field and no colour.*'p'"),
        ({"surface": "xmin", "color": "#88"}, "'#88' is no variable"),
        ({"surface": "xmin", "color": None}, "needs quotes"),
        ({"surface": "xmon"}, "no patch 'xmon'"),
        ({"surface": "xmin", "body": "xmon"}, "no patch 'xmon'"),
        ({"slice": {"z": 3}}, "the plane lies outside"),
        ({"slice": {"z": 0.4}, "arrows": "p"}, "'p' is not a vector"),
        ({"slice": {"z": 0.4}, "radius": 1}, "'radius' goes with streamlines or particles"),
        ({"volume": {}, "color": "red"}, "a volume needs values"),
        ({"volume": {"opacity": [[1, 0], [0, 1]]}}, "give rising values"),
        ({"streamlines": "U"}, "need 'seeds'"),
        ({"particles": "spray"}, "no cloud 'spray'. It has no particles"),
        ({"iso": {"p": 99}}, "there is no iso-surface p = 99 at t = 1. Check its level"),
    ],
)
def test_a_mistake_in_a_layer_is_named_with_its_line(layer, message, case, tmp_path):
    with pytest.raises(InputError, match=message) as raised:
        render(tmp_path, case=case, variables="p", views={"v": {"body": "zmin", "layers": [layer]}})
    lines = (tmp_path / "vizdask.yaml").read_text().splitlines()
    assert int(str(raised.value).split(":")[1]) > lines.index("    layers:") + 1
    assert not (tmp_path / "out/v").exists()


def test_an_empty_layer_among_others_is_a_warning(case, tmp_path):
    facts = scene(tmp_path, [sheet(0.4, RED), {"iso": {"p": 99}, "color": "p"}])
    assert facts["warnings"] == ["there is no iso-surface p = 99 from t = 1 to 1. Check its level."]


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"iso": {"h": 0.5}, "region": {"x": [10, 11], "y": [10, 11]}}, "sees none of it"),
        ({"layers": [{"slice": {"z": 0.5}}], "camera": "front"}, "sees the plane edge on"),
    ],
)
def test_a_camera_that_sees_nothing_gives_no_movie(view, message, case, tmp_path):
    with pytest.raises(InputError, match=message):
        render(tmp_path, case=case, variables="p", views={"v": {"camera": "top"} | view})
    assert not (tmp_path / "out/v").exists()


def test_a_clear_volume_is_named(case, tmp_path):
    facts = scene(tmp_path, [{"volume": {"opacity": [[100, 0], [200, 4]]}, "color": "p"}])
    assert any("the volume is clear at all of its values" in each for each in facts["warnings"])


@pytest.mark.parametrize(
    ("radius", "is_named"), [("-p", True), ("0 * h", True), ("log(-p)", True), ("h - 0.8", False)]
)
def test_a_radius_that_is_nowhere_positive_is_named(radius, is_named, case, tmp_path):
    lines = {"streamlines": "U", "seeds": {"points": [[0.4] * 3]}, "radius": radius, "color": "p"}
    warnings = scene(tmp_path, [lines]).get("warnings", [])
    assert any("'radius' is nowhere above 0" in each for each in warnings) == is_named


@pytest.mark.parametrize("key", [{"background": "black"}, {"floor": True}])
@pytest.mark.parametrize("framing", [{"camera": {"direction": "top", "zoom": 4}}, SQUARE])
def test_a_floor_or_a_background_leaves_the_range_as_it_is(key, framing, tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(np.linspace(-1, 2, 13), 8, 2), FIELDS)
    plain = {"slice": {"z": 0.4}} | framing
    facts = render(tmp_path, case="case", variables="p", views={"plain": plain, "v": plain | key})
    draws = (task.work for task in facts["plan"].tasks if task.kind.phase == "draw")
    one, other = (draw.files.movie.ranges.settled()[0] for draw in draws)
    assert one == pytest.approx(other, abs=0.26) and one[0] > 0.5


def test_the_values_of_arrows_follow_their_scale(case, tmp_path):
    for folder, highs in ((tmp_path, (3, 9)), (tmp_path / "fresh", (9,))):
        for high in highs:
            view = SQUARE | {"slice": {"z": 0.4}, "arrows": "U", "opacity": 0}
            keys = {"variables": {"U": {"range": [0, high]}}, "views": {"v": view}}
            render(folder, case=case, size=[280, 280], **keys)
    np.testing.assert_array_equal(values(tmp_path, "v/U"), values(tmp_path / "fresh", "v/U"))


def test_any_number_of_sheets_in_a_pixel_blend_in_the_order_of_their_depths():
    random = np.random.default_rng(3)
    pixels = np.arange(6, dtype=np.int32).repeat([1, 2, 9, 10, 40, 700])
    depths = np.zeros((len(pixels), 3), np.float32)
    depths[:, 0], masks = random.permutation(len(pixels)), np.full(len(pixels), 31, np.uint8)
    fragments = Fragments(pixels, masks, depths, depths[:, :2].copy(), depths[:, :1])
    weights = weights_of(fragments, 0.01, 6)
    before = ((pixels == pixels[:, None]) & (depths[:, 0] < depths[:, :1])).sum(axis=1)
    np.testing.assert_allclose(weights, 0.01 * 0.99**before, rtol=1e-3)


@pytest.mark.parametrize("name", ["dambreak", "motorbike", "spray"])
def test_the_campaigns_for_tutorials_draw_every_layer_of_a_case_like_theirs(name, tmp_path):
    fields = {"alpha.water": lambda x, y, z, t: 1 - z, "C7H16": lambda x, y, z, t: y}
    fields |= {"U": lambda x, y, z, t: (20, -12 * x * (z - 0.8), 12 * x * y), "p": FIELDS["p"]}
    cells = foam.with_hole(foam.hexes(np.linspace(-1, 3, 9), 4, np.linspace(0, 1.5, 7)), 0.3, 0.7)
    cells = foam.with_hole(cells, [0, 0.25, 0.25], [0.5, 0.75, 0.5])

    def patches(face, cell):
        is_inner = -1 < face[0] < 3 and 0 < face[1] < 1 and 0 < face[2] < 1.5
        return ["motorBikeGroup" if is_inner and name == "motorbike" else "walls"]

    case = foam.write_case(tmp_path / "case", cells, fields, patches_of=patches)
    drops = {"d": [0.001], "U": np.ones((1, 3))}
    write_cloud(case / "1/lagrangian/sprayCloud", [[0, 0.09, 0.002]], [[0]], **drops)
    keys = yaml.safe_load((EXAMPLES / f"tutorials/{name}.yaml").read_text()) | {"case": case}
    ((view, settings),) = keys["views"].items()
    settings["camera"] |= {"frames": 2} if "orbit" in settings["camera"] else {}
    assert not render(tmp_path, **keys).get("warnings")
    assert pixels(tmp_path, f"{view}/scene").std() > 5
