"""Replay by spans, and what it owes to output folders of the first release."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vizdask.render.raster.spans import Spans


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
