"""Time, colours, annotations and files."""

import itertools
import random
import shutil

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps

from tests.support import foam
from tests.support.campaigns import movie_frames, pixels, render, values
from vizdask.render.colour.scales import Colouring, Scale

MID = {"v": {"slice": {"z": 0.5}}}


def shuffled(tasks):
    return random.Random(0).sample(tasks, len(tasks))


def test_each_frame_shows_its_own_time_in_numeric_order(tmp_path):
    case = foam.write_case(
        tmp_path / "case",
        foam.hexes(2),
        {"p": lambda x, y, z, t: t},
        ["0.1", "0.2", "1e-05", "2", "10"],
    )
    keys = {
        "case": case,
        "variables": {"p": {"cmap": "viridis"}},
        "views": MID,
        "annotations": True,
        "size": [320, 180],
    }
    render(tmp_path / "all", threads=4, **keys)
    assert len(list((tmp_path / "all/out/v/p").glob("*.png"))) == 5
    for frame, time in enumerate([1e-5, 0.1, 0.2, 2, 10]):
        assert values(tmp_path / "all", "v/p", frame)[80, 160] == np.float32(time)
        colour = 255 * np.array(colormaps["viridis"](time / 10)[:3])
        np.testing.assert_allclose(pixels(tmp_path / "all", "v/p", frame)[80, 160], colour, atol=2)
    # With the same shortest step the stamps have the same decimals, so t = 10 must look the same.
    for step in ("0.2", "2"):
        shutil.rmtree(case / step)
    render(tmp_path / "ends", **keys)
    stamps = [pixels(tmp_path / "all", "v/p", frame)[:25] for frame in range(5)]
    np.testing.assert_array_equal(pixels(tmp_path / "ends", "v/p", 2)[:25], stamps[4])
    assert not any(np.array_equal(*pair) for pair in itertools.combinations(stamps, 2))


@pytest.mark.parametrize("limits", [None, [0, 2]])
def test_one_range_and_one_legend_serve_all_steps_in_any_order(limits, tmp_path):
    def field(x, y, z, t):
        swing = np.where(x > 0.75, 100.0 if t == 35 else 1.0, 0.5)
        return np.where((x > 0.75) & (y > 0.75) & (t == 3), np.nan, swing)

    case = foam.write_case(
        tmp_path / "case", foam.hexes(4, 4, 1), {"p": field}, map(str, range(70))
    )
    keys = {
        "case": case,
        "variables": {"p": {"range": limits}},
        "annotations": True,
        "size": [320, 180],
    }
    keys["views"] = {"v": MID["v"] | {"interpolate": "flat"}}
    assert render(tmp_path / "one", **keys)["range"] == tuple(limits or (0.5, 100))
    render(tmp_path / "four", threads=4, order=shuffled, **keys)
    first = pixels(tmp_path / "one", "v/p")
    for frame in range(70):
        picture = pixels(tmp_path / "four", "v/p", frame)
        np.testing.assert_array_equal(picture, pixels(tmp_path / "one", "v/p", frame))
        picture[:25, 240:] = first[:25, 240:]  # the time stamp
        assert np.array_equal(picture, first) == (frame not in (3, 35))
        np.testing.assert_array_equal(picture[-38:], first[-38:])
        np.testing.assert_array_equal(picture[80, 130], first[80, 130])


def test_the_movie_plays_everywhere_and_has_every_frame_in_order(tmp_path):
    case = foam.write_case(
        tmp_path / "case", foam.hexes(1), {"p": lambda x, y, z, t: t * 7 % 65}, map(str, range(65))
    )
    variables = {"p": {"cmap": "turbo"}}
    render(
        tmp_path,
        case=case,
        variables=variables,
        views=MID,
        formats=["mp4", "png"],
        fps=12.5,
        size=[66, 38],
        threads=3,
    )
    path = tmp_path / "out/v/p.mp4"
    with av.open(str(path)) as movie:
        stream = movie.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 66, 38)
        assert [frame.time for frame in movie.decode(stream)] == pytest.approx(np.arange(65) / 12.5)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    for frame, decoded in enumerate(movie_frames(path)):
        np.testing.assert_allclose(decoded[19, 33], pixels(tmp_path, "v/p", frame)[19, 33], atol=6)


@pytest.mark.parametrize("start", [None, '#include "$HOME/start"\ninternalField uniform $Q;'])
def test_steps_that_lack_a_field_are_skipped_and_keep_their_numbers(start, tmp_path):
    case = foam.write_case(
        tmp_path / "case", foam.hexes(1), {"Q": lambda x, y, z, t: t}, ["0", "1", "2"]
    )
    (case / "0/Q").unlink()
    if start:
        foam.Encoding().write(case / "0/Q", "volScalarField", start.encode())
    render(tmp_path, case=case, variables=["Q"], views=MID, formats=["npy", "mp4"])
    assert sorted(path.name for path in (tmp_path / "out/v/Q").iterdir()) == [
        "000001.npy",
        "000002.npy",
    ]
    assert len(movie_frames(tmp_path / "out/v/Q.mp4")) == 2


@given(st.floats(-10, 10), st.floats(1e-5, 10), st.integers(-20, 20))
def test_a_ticks_label_says_where_it_stands(low, span, power):
    low, high = low * 10.0**power, (low + span) * 10.0**power
    marks = next(Scale(Colouring(bytes(768)), low, high).ticks())
    assert 4 <= len(marks) <= 11
    for value, label in marks:
        assert float(label.replace("−", "-")) == pytest.approx(value, abs=0.01 * (high - low))
