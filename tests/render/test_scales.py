"""Log scales, colour bands and contour lines."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import ImageDraw

from tests.support import foam
from tests.support.campaigns import pixels, render
from vizdask.render.annotate.annotations import Annotations
from vizdask.render.colour.scales import Colouring, Scale
from vizdask.render.layout import Captions, layout_of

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
    marks = next(Scale(Colouring(bytes(768), log=True), 1e-6, 30).ticks())
    assert {text for _, text in marks} >= {"1e−6", "1e−4", "0.001", "1", "10"}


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
    labels = dict(next(Scale(Colouring(bytes(768), bands=8), -1.5, 1.5).ticks()))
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


def legend_labels(scale, size, count):
    """What the first legend writes under its bar: each label's value, and its left and right."""
    written, layout = [], layout_of(size, annotations=True)

    def text(draw, at, label, ink, font, anchor):
        if anchor == "ma":
            left, _, right, _ = draw.textbbox(at, label, font, anchor)
            written.append((float(label.replace("−", "-")), left, right))

    with mock.patch.object(ImageDraw.ImageDraw, "text", text):
        Annotations(layout, [scale] * count, Captions("", ("",) * count, ()), (255, 255, 255))
    labels, lefts, rights = np.array(sorted(written[: len(written) // count])).T
    assert (lefts[1:] > rights[:-1]).all() and lefts[0] >= 0 and rights[-1] <= size[0] / count
    return labels, (lefts + rights) / 2


FRAMES = st.sampled_from([(480, 270), (960, 540), (1920, 1080), (1080, 1920)]), st.integers(1, 4)


@given(st.floats(-10, 10), st.floats(0.01, 10), st.integers(-12, 12), *FRAMES)
@example(-4.05, 7.88, -4, (960, 540), 1)
@example(-4.05, 7.88, -4, (960, 540), 5)
@example(0.1, 0.2, 0, (960, 540), 1)
def test_ticks_are_evenly_spaced_round_numbers_that_do_not_overlap(low, span, power, size, count):
    low, high = low * 10.0**power, (low + span) * 10.0**power
    labels, places = legend_labels(Scale(Colouring(bytes(768)), low, high), size, count)
    assert len(labels) >= (3 if count == 1 else 2)
    slack = 1e-5 * (high - low)
    assert low - slack <= labels[0] and labels[-1] <= high + slack
    step = labels[1] - labels[0]
    assert f"{step:.4e}"[:6] in ("1.0000", "2.0000", "2.5000", "5.0000")
    np.testing.assert_allclose(labels / step, round(labels[0] / step) + np.arange(len(labels)))
    assert labels[0] - step < low and labels[-1] + step > high
    assert np.ptp(np.diff(places)) <= 2


@given(st.floats(-12, 3), st.floats(3.1, 20), st.integers(0, 40), st.booleans(), *FRAMES)
def test_decades_and_borders_of_bands_are_marked_evenly_too(start, span, bands, log, size, count):
    low, high = (10**start, 10 ** (start + span)) if log else (start, start + span)
    scale = Scale(Colouring(bytes(768), log=log, bands=bands), low, high)
    labels, places = legend_labels(scale, size, count)
    assert len(labels) >= 2
    assert len(places) < 3 or np.ptp(np.diff(places)) <= 2
