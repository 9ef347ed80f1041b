"""Our own steps of encoding, against Pillow and the formulas of BT.709."""

import io

import numpy as np
import pytest
from PIL import Image

from vizdask.render.png import decode_own_png, encode_png
from vizdask.render.video import to_video_frame

SIZES = [(2, 2), (18, 34), (90, 162)]


def noise(size):
    return np.random.default_rng(1).integers(0, 256, (*size, 3), np.uint8)


@pytest.mark.parametrize("size", SIZES)
def test_only_our_own_whole_pngs_take_the_quick_way_back(size):
    file = encode_png(frame := noise(size))
    np.testing.assert_array_equal(Image.open(io.BytesIO(file)), frame)
    np.testing.assert_array_equal(decode_own_png(file), frame)
    Image.fromarray(frame).save(theirs := io.BytesIO(), "PNG")
    for other in (theirs.getvalue(), file[:-20], file[:10], file[:45] + bytes(4) + file[49:]):
        assert decode_own_png(other) is None


@pytest.mark.parametrize("size", SIZES)
def test_video_frames_are_bt709_in_the_limited_range(size):
    frame = noise(size)
    luma = frame @ [0.2126, 0.7152, 0.0722] / 255
    chroma = [(frame[..., 2] / 255 - luma) / 1.8556, (frame[..., 0] / 255 - luma) / 1.5748]
    means = [plane.reshape(size[0] // 2, 2, -1, 2).mean(axis=(1, 3)) for plane in chroma]
    expected = np.concatenate([16 + 219 * luma.ravel(), *(128 + 224 * m.ravel() for m in means)])
    np.testing.assert_allclose(to_video_frame(frame).to_ndarray().ravel(), expected, atol=0.501)
