"""The kernels that paint slices and convolve LIC, against plain NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from vizdask.render.camera import Viewport
from vizdask.render.colour.painter import Painter
from vizdask.render.colour.palettes import BACKGROUND
from vizdask.render.colour.scales import Colouring, Scale
from vizdask.render.raster.spans import Replay, Spans
from vizdask.render.shading import streak_passes
from vizdask.render.shading.streak_passes import MARGIN

VIEWPORT = Viewport(45, 9, 3, 1, 42, 8)
PIXELS, EDGES = VIEWPORT.width * VIEWPORT.height, 13
SAMPLES = PIXELS + 8 * EDGES


def side(dice, count=SAMPLES):
    """Spans, planes and the samples that they stand for. Sums of these numbers are exact."""
    lengths = dice.integers(1, 30, count)
    seen = dice.integers(-1, 5, count, np.int32).repeat(lengths)[:count]
    along = np.concatenate([np.arange(length) for length in lengths])[:count]
    weights = np.column_stack([along / 32, along / -512]).astype(np.float32)
    planes = np.vstack([[np.nan] * 3, dice.integers(-64, 64, (5, 3)) / 32]).astype(np.float32)
    planes[1:3, 1:] /= 16  # some colours change slowly, and others jump
    samples = planes[seen + 1, 0] + (planes[seen + 1, 1:] * weights).sum(axis=1)
    return Spans.of(seen, weights), planes, samples


def replay_of(dice, side_count, masked_count):
    sides = [side(dice) for _ in range(side_count)]
    samples = sides[0][2] - sum(theirs[2] for theirs in sides[1:])
    samples[masked := dice.integers(0, SAMPLES, masked_count)] = np.nan
    return Replay(tuple(each[:2] for each in sides), masked), samples


@pytest.mark.parametrize("stride", [1, 2, 7])
def test_one_sample_in_so_many_of_a_masked_delta(stride):
    replay, samples = replay_of(np.random.default_rng(stride), 2, 20)
    assert_array_equal(replay[::stride], samples[::stride])


def test_an_ending_replaces_the_samples_from_any_start():
    dice = np.random.default_rng(0)
    (spans, planes, samples), (ending, *_) = side(dice, 60), side(dice, 20)
    for start in range(61):
        expected = np.append(samples[:start], ending.replay(planes))
        assert_array_equal(spans.with_ending(start, ending).replay(planes), expected)


def painted(samples, palette, gain, edges):
    levels = np.nan_to_num((samples + 1) * len(palette) / 2).clip(0, len(palette) - 1).astype(int)
    colours = np.where(np.isnan(samples)[:, None], BACKGROUND, palette[levels])
    if len(gain):
        light = np.where(np.isnan(samples) & (gain >= 0), 1, abs(gain))[:, None]
        lit = np.where(light < 1, colours * light, colours * (2 - light) + 255 * (light - 1))
        colours = np.floor(lit + 0.5)
    frame = np.zeros((VIEWPORT.height, VIEWPORT.width, 3))
    box = np.s_[VIEWPORT.top : VIEWPORT.bottom, VIEWPORT.left : VIEWPORT.right]
    frame[box] = colours[:PIXELS].reshape(frame.shape)[box]
    frame.reshape(-1, 3)[edges] = np.floor(colours[PIXELS:].reshape(-1, 8, 3).mean(axis=1) + 0.5)
    return frame


@pytest.mark.parametrize("levels", [2, 256])
@pytest.mark.parametrize("is_lit", [False, True])
@pytest.mark.parametrize(("side_count", "masked_count"), [(1, 0), (2, 0), (2, 20)])
def test_painting(side_count, masked_count, is_lit, levels):
    dice = np.random.default_rng(levels)
    replay, samples = replay_of(dice, side_count, masked_count)
    palette, edges = dice.integers(0, 256, (levels, 3), np.uint8), dice.permutation(PIXELS)[:EDGES]
    gain = (dice.integers(-16, 33, SAMPLES * is_lit) / 16).astype(np.float32)
    projection = SimpleNamespace(viewport=VIEWPORT)
    view_map = SimpleNamespace(projection=projection, edges=edges.astype(np.int32), edge_samples=8)
    frame = np.zeros((VIEWPORT.height, VIEWPORT.width, 4), np.uint8)
    painter = Painter(Scale(Colouring(palette.tobytes()), -1, 1), VIEWPORT[:2])
    painter.paint(frame, view_map, replay, gain)
    assert_array_equal(frame[..., :3], painted(samples, palette, gain, edges))


def bilinear(grid, x, y):
    """Places outside the grid are moved to its border."""
    x, y = x.clip(0, grid.shape[1] - 1), y.clip(0, grid.shape[0] - 1)
    across = (1 - abs(x[..., None] - np.arange(grid.shape[1]))).clip(0)
    down = (1 - abs(y[..., None] - np.arange(grid.shape[0]))).clip(0)
    return np.einsum("ijy,ijx,yx...->ij...", down, across, grid)


def steps_of(dice, shape):
    flows = dice.random((*shape, 1)) > 0.2
    return (dice.normal(0, 4, (*shape, 4)) * flows).astype(np.float32)


@pytest.mark.parametrize("shape", [(7, 9), (1, 5), (4, 1), (1, 1)])
def test_following_one_step_by_another(shape):
    dice, (y, x) = np.random.default_rng(1), np.indices(shape)
    first, then = steps_of(dice, shape), steps_of(dice, shape)
    onward = [
        bilinear(then[..., k : k + 2], x + first[..., k] / 2, y + first[..., k + 1] / 2)
        for k in (0, 2)
    ]
    expected = (first + np.dstack(onward)) * first.any(axis=2, keepdims=True)
    assert_allclose(streak_passes.follow(first, then), expected, atol=1e-4)


@pytest.mark.parametrize("shift", [0.0, 0.5])
def test_averaging_at_the_ends_of_steps(shift):
    dice, scales = np.random.default_rng(2), (0.5, 1.5)
    near, far = steps_of(dice, (6, 8)), steps_of(dice, (6, 8))
    image = np.pad(dice.normal(size=(12, 16)), MARGIN).astype(np.float32)
    (y, x), (height, width), mean = np.indices((12, 16)), image.shape, 0
    for steps, scale in zip((near, far), scales, strict=True):
        ends = MARGIN + shift + scale * steps.repeat(2, 0).repeat(2, 1)
        for k in (0, 2):  # a block of 2 × 2 pixels stays whole at the border
            left = (x - x % 2 + ends[..., k]).clip(0, width - 3)
            top = (y - y % 2 + ends[..., k + 1]).clip(0, height - 3)
            mean += bilinear(image, left + x % 2, top + y % 2) / 4
    expected = np.pad(mean * near.any(axis=2).repeat(2, 0).repeat(2, 1), MARGIN)
    assert_allclose(streak_passes.average(image, near, far, scales, shift), expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(6, 8), (5, 7)])
def test_directions_are_those_of_each_blocks_mean_flow(shape):
    flow = np.random.default_rng(3).normal(size=(2, *shape)).astype(np.float32)
    flow[:, :2, :2], flow[0, 3, 3] = 0, np.nan
    even = np.pad(flow, [(0, 0), *((0, size % 2) for size in shape)], "edge")
    u, v = even.reshape(2, 3, 2, 4, 2).sum(axis=(2, 4))
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(np.dstack([u, v, -u, -v]) / np.hypot(u, v)[..., None])
    assert_allclose(streak_passes.directions(*flow), expected, atol=1e-5)


def test_sharpening_and_gain():
    image = np.random.default_rng(4).normal(size=(11, 23)).astype(np.float32)
    around = sum(np.roll(image, step, axis) for step in (-1, 1) for axis in (0, 1))
    sharp = image + streak_passes.SHARPNESS * (4 * image - around)
    assert_allclose(streak_passes.sharpen(image), np.pad(sharp[1:-1, 1:-1], 1), atol=1e-4)
    value = (image / np.sqrt(2 + image**2))[MARGIN:-MARGIN, MARGIN:-MARGIN]
    gain = 1 + value * np.where(value > 0, streak_passes.LIGHTEN, streak_passes.DARKEN)
    assert_allclose(streak_passes.to_gain(image, *gain.shape), gain, atol=1e-6)
