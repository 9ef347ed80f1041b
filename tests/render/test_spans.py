"""Replay by spans, and what it owes to output folders of the first release."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support.campaigns import VARIANT, render, values
from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask.mesh.cut import cut
from vizdask.render.raster.spans import Spans
from vizdask.sources import open_case


@given(
    st.lists(st.integers(1, 30), min_size=1), st.sampled_from([0, 1e-6, 1e-2]), st.integers(0, 9)
)
def test_each_sample_has_its_triangles_value_however_the_weights_bend(lengths, bend, seed):
    dice = np.random.default_rng(seed)
    seen = dice.integers(-1, 5, len(lengths), np.int32).repeat(lengths)
    along = np.concatenate([np.arange(length) for length in lengths])[:, None]
    weights = (dice.random(2) * along / 30 + bend * along**2 / 30).astype(np.float32)
    planes = np.vstack([[np.nan] * 3, dice.uniform(-1, 1, (5, 3))]).astype(np.float32)
    expected = planes[seen + 1, 0] + (planes[seen + 1, 1:] * weights).sum(axis=1)
    np.testing.assert_allclose(Spans.of(seen, weights).replay(planes), expected, atol=5e-5)


def test_a_map_that_was_stored_without_spans_gives_the_same_frame(tmp_path):
    keys = {"case": VARIANT, "variables": "p", "views": {"v": {"slice": {"z": 1}}}}
    render(tmp_path, **keys)
    before = values(tmp_path, "v/p")
    (stored,) = map(ArrayFile, tmp_path.rglob("*.map"))
    with write_arrays(stored.path) as file:
        file.meta = {key: value for key, value in stored.meta.items() if key != "sample_count"}
        for name in (name for name in stored._arrays if not name.startswith("spans")):
            file.add(name, stored[name])
    (tmp_path / "out/v/p/000000.npy").unlink()
    assert render(tmp_path, **keys)["frames"] == 1
    assert "spans/places" not in ArrayFile(stored.path)
    np.testing.assert_array_equal(values(tmp_path, "v/p"), before)


def test_corners_keep_the_order_in_which_stored_samples_have_their_rows():
    mesh = open_case(VARIANT).mesh(0)
    ends = cut(mesh, np.sin(mesh.points @ [1.0, 2, 3])).ends.tolist()
    assert len(ends) > 100
    assert ends == sorted(ends)
