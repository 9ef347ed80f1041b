"""Log scales, colour bands and contour lines."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import pixels, render
from vizdask.render.colour.scales import Colouring, Scale

X = (np.arange(400) + 0.5) / 400


def greys(tmp_path, view=None, **settings):
    """The middle row of a picture of x."""
    fields = {"x": lambda x, y, z, t: x, "r": lambda x, y, z, t: x + 5 * (z > 0.5)}
    cells = foam.with_hole(foam.hexes(10, 3, 2), [0.5, 0, 0.5], [1, 1, 1]) if view else None
    case = foam.write_case(tmp_path / "case", cells or foam.hexes(10, 3, 2), fields)
    variables = {"v": {"expr": "x", "cmap": "gray"} | settings}
    view = view or {"slice": {"z": 0.5}}
    facts = render(tmp_path, case=case, variables=variables, views={"v": view}, size=[400, 400])
    return pixels(tmp_path, "v/v")[200, :, 0], facts["range"]


def test_a_log_scale_gives_each_decade_the_same_room(tmp_path):
    row, _ = greys(tmp_path, scale="LOG", range=[0.01, 1])
    np.testing.assert_allclose(row, 255 * (np.log10(X) / 2 + 1).clip(0), atol=1.5)
    marks = Scale(Colouring(bytes(768), log=True), 1e-6, 30).ticks()
    assert {text for _, text in marks} >= {"1e−6", "1e−4", "0.001", "1", "10", "30"}


def test_an_automatic_log_range_stays_above_zero(tmp_path):
    row, limits = greys(tmp_path, expr="x - 0.5", scale="log")
    assert limits == pytest.approx((0.5e-4, 0.5))
    assert (row[:200] == 0).all()


def test_bands_change_colour_at_even_values_with_smooth_borders(tmp_path):
    row, _ = greys(tmp_path, range=[0, 1], bands=7)
    borders = np.arange(1, 7) * 400 / 7
    on_border = np.isin(np.arange(400), borders.astype(int))
    np.testing.assert_allclose(row[~on_border], (np.floor(X * 7) * 42.5)[~on_border], atol=0.6)
    np.testing.assert_allclose(row[on_border], (np.arange(1, 7) - borders % 1) * 42.5, atol=3)


@pytest.mark.parametrize(
    ("lines", "levels"), [(3, [0.25, 0.5, 0.75]), ([0.6137, 0.1], [0.1, 0.6137])]
)
def test_contour_lines_lie_at_their_levels(lines, levels, tmp_path):
    row, _ = greys(tmp_path, range=[0, 1], lines=lines)
    ink = 1 - row / np.maximum(255 * X, 1)
    near = [np.abs(X - level) < 0.004 for level in levels]
    assert [np.average(X[n], weights=ink[n]) for n in near] == pytest.approx(levels, abs=4e-4)
    np.testing.assert_allclose(row[~np.any(near, axis=0)], 255 * X[~np.any(near, axis=0)], atol=1.1)


def test_no_line_is_drawn_where_one_surface_hides_another(tmp_path):
    view = {"surface": ["zmax", "zmin"], "camera": "top"}
    plain, _ = greys(tmp_path / "plain", view, expr="r", range=[0, 6])
    lined, _ = greys(tmp_path / "lined", view, expr="r", range=[0, 6], lines=[3])
    assert np.abs(np.diff(plain[30:-30])).max() > 50
    np.testing.assert_array_equal(lined, plain)


@pytest.mark.parametrize(("cmap", "neutral"), [(None, 100), ("coolwarm", 200)])
def test_the_default_map_is_neutral_at_zero_if_the_values_have_both_signs(cmap, neutral, tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(4), {"f": lambda x, y, z, t: x - 0.25})
    variables, view = {"f": {"cmap": cmap} if cmap else {}}, {"slice": {"z": 0.4}}
    render(tmp_path, case=case, variables=variables, views={"v": view}, size=[400, 400])
    row = pixels(tmp_path, "v/f")[200]
    assert np.abs(row[:, 0] - row[:, 2]).argmin() == pytest.approx(neutral, abs=3)


def test_the_borders_of_bands_are_labelled_exactly():
    labels = dict(Scale(Colouring(bytes(768), bands=8), -1.5, 1.5).ticks())
    assert labels[-1.125] == "−1.125" and labels[-0.375] == "−0.375"


def test_streaks_take_the_range_and_colours_of_the_variable_under_them(tmp_path):
    fields = {"f": lambda x, y, z, t: x, "U": lambda x, y, z, t: (1, 0, 0)}
    case = foam.write_case(tmp_path / "case", foam.hexes(4), fields)
    variables = {"f": {"range": [-3, 5], "cmap": "magma", "bands": 6}}
    variables["flow"] = {"lic": "U", "color": "f"}
    plan = render(tmp_path, case=case, variables=variables, views={"v": {"slice": {"z": 0.4}}})
    draws = [task.work for task in plan["plan"].tasks if task.kind.phase == "draw"]
    assert [draw.files.movie.ranges.settled() for draw in draws] == [((-3, 5),)] * 2
    assert draws[0].style.colourings == draws[1].style.colourings
