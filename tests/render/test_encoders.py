"""Our own steps of encoding, against Pillow and the formulas of BT.709."""

import io
import zlib

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from vizdask.outputs.png import decode_own_png, encode_png
from vizdask.outputs.video import to_video_frame

SIZES = [(2, 2), (18, 34), (90, 162)]


def noise(size):
    return np.random.default_rng(1).integers(0, 256, (*size, 4), np.uint8)


@given(
    st.integers(1, 40),
    st.lists(st.integers(1, 400) | st.sampled_from([1, 2, 86, 87, 88, 173, 174]), min_size=1),
    st.integers(1, 256),
    st.integers(0, 99),
)
@example(3, [50_000], 256, 0)
@example(40, [1] * 900, 256, 0)
def test_zlib_and_pillow_read_back_runs_of_any_length(height, runs, colours, seed):
    blocks = np.random.default_rng(seed).integers(0, colours, (height, len(runs), 4), np.uint8)
    frame = (255 - blocks).repeat(runs, axis=1)
    file = encode_png(frame)
    assert len(zlib.decompress(file[41:-16])) == height * (1 + 3 * sum(runs))  # checks Adler's sum
    np.testing.assert_array_equal(Image.open(io.BytesIO(file)), frame[..., :3])


@pytest.mark.parametrize("size", SIZES)
def test_only_our_own_whole_pngs_take_the_quick_way_back(size):
    file, frame = encode_png(noise(size)), noise(size)[..., :3]
    np.testing.assert_array_equal(decode_own_png(file), frame)
    Image.fromarray(frame).save(theirs := io.BytesIO(), "PNG")
    for other in (theirs.getvalue(), file[:-20], file[:10], file[:45] + bytes(4) + file[49:]):
        assert decode_own_png(other) is None


@pytest.mark.parametrize("size", SIZES)
def test_video_frames_are_bt709_in_the_limited_range(size):
    frame = noise(size)[..., :3]
    luma = frame @ [0.2126, 0.7152, 0.0722] / 255
    chroma = [(frame[..., 2] / 255 - luma) / 1.8556, (frame[..., 0] / 255 - luma) / 1.5748]
    means = [plane.reshape(size[0] // 2, 2, -1, 2).mean(axis=(1, 3)) for plane in chroma]
    expected = np.concatenate([16 + 219 * luma.ravel(), *(128 + 224 * m.ravel() for m in means)])
    found = to_video_frame(noise(size)).to_ndarray().ravel()
    np.testing.assert_allclose(found, expected, atol=0.501)
