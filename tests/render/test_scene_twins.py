"""The kernels that draw scenes, against plain NumPy."""

import numpy as np
import pytest

from vizdask.mesh.polygons import Polygons, unit
from vizdask.render.camera import Pose, Viewport
from vizdask.render.raster.rasteriser import Projected
from vizdask.render.raster.viewmap import projected
from vizdask.render.scene import covering, occlusion
from vizdask.render.scene.capsules import capsule_fragments
from vizdask.render.scene.compositor import PaintedLayer, composite
from vizdask.render.scene.covering import Triangles, all_covered, nearest_covered
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.normals import Normals
from vizdask.render.scene.samples import PLACES, SAMPLES
from vizdask.render.scene.stacks import weights_of
from vizdask.render.scene.triangles import fragments_of

WIDTH, HEIGHT = 41, 37
VIEWPORT = Viewport(WIDTH, HEIGHT, 2, 1, 39, 35)
ROWS, COLUMNS = np.divmod(np.arange(WIDTH * HEIGHT), WIDTH)
CORNERS = np.column_stack([COLUMNS, ROWS])
IN_VIEW = ((VIEWPORT[2:4] <= CORNERS) & (VIEWPORT[4:] > CORNERS)).all(axis=1)
SKY = (0.0, 1.0, 0.0)


def camera(distance=0.0):
    return Pose(np.zeros(3), np.eye(3), distance, 1.0).projection(VIEWPORT)


def samples_of(masks):
    return (masks[:, None] >> np.arange(5) & 1).astype(bool)


def tally(parts):
    """How often each sample is covered."""
    counts = np.zeros((WIDTH * HEIGHT, 5), int)
    for part in parts:
        np.add.at(counts, part.pixels, samples_of(part.masks))
    return counts


def soup(distance):
    """Large and small triangles, some beyond the picture or behind the camera."""
    random, projection = np.random.default_rng(1), camera(distance)
    sizes = random.choice([0.03, 0.2, 1.5], (60, 1, 1))
    points = random.uniform(-1, 1, (60, 1, 3)) + sizes * random.normal(size=(60, 3, 3))
    corners = np.arange(180, dtype=np.int32).reshape(-1, 3)
    return Projected(projection.project(points.reshape(-1, 3)), corners, projection)


def met(vertices, places):
    """The weights and the depth at which rays meet the planes of triangles, and which are hits."""
    rays = np.concatenate([places, np.ones_like(places[..., :1])], axis=-1)
    weights = np.einsum("...i,...ij", rays, np.linalg.inv(vertices[..., :3]))
    is_inside, weights = (weights > 0).all(axis=-1), weights / weights.sum(axis=-1, keepdims=True)
    return weights, (weights * vertices[..., 3]).sum(axis=-1), is_inside


@pytest.mark.parametrize("distance", [0.0, 1.5])
def test_triangles_cover_the_samples_whose_rays_meet_them(distance, monkeypatch):
    monkeypatch.setattr(covering, "AT_ONCE", 100)
    scene = soup(distance)
    places = (CORNERS[:, None] + SAMPLES)[:, :, None]
    _, depths, is_inside = met(scene.screen[scene.triangles], places)
    is_inside &= IN_VIEW[:, None, None]
    for is_smooth in (True, False):
        triangles = Triangles.of(scene, is_smooth)
        np.testing.assert_array_equal(tally(all_covered(triangles)), is_inside.sum(axis=2))
        np.testing.assert_array_equal(tally([nearest_covered(triangles)]), is_inside.any(axis=2))
    pixels, masks, numbers = nearest_covered(triangles)
    nearest = np.where(is_inside, depths, np.inf).argmin(axis=2)
    assert (nearest[pixels] == numbers[:, None])[samples_of(masks)].all()


@pytest.mark.parametrize("step", [0.2, 1.0, 7.0])
def test_a_sheet_whose_edges_run_through_samples_covers_each_once(step):
    lines = np.arange(-7, 50, step) + 0.5
    x, y = (each.ravel() for each in np.meshgrid(lines, lines))
    first, side = np.arange(len(x)).reshape(len(lines), -1)[:-1, :-1].reshape(-1, 1), len(lines)
    corners = (first + np.array([0, 1, side, 1, side, side + 1])).reshape(-1, 3).astype(np.int32)
    scene = Projected(np.column_stack([x, y, 1 + 0 * x, 0.01 * x]), corners, camera())
    assert (tally(all_covered(Triangles.of(scene, False))) == IN_VIEW[:, None]).all()
    smooth = Triangles.of(scene, True)
    for found in (*all_covered(smooth), nearest_covered(smooth)):
        assert found.masks.tolist() == [31] * IN_VIEW.sum()


@pytest.mark.parametrize("distance", [0.0, 1.5])
def test_a_fragment_has_the_weights_depth_and_slopes_of_its_triangle(distance):
    scene = soup(distance)
    covered = nearest_covered(triangles := Triangles.of(scene, False))
    found = fragments_of(triangles, covered, None, np.eye(3), SKY)
    vertices = scene.screen[scene.triangles[covered.numbers]]
    places = CORNERS[found.pixels] + PLACES[found.masks]
    weights, depths, _ = met(vertices, places)
    slopes = [(met(vertices, places + step)[1] - depths) / 1e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(found.data[:, :2], weights[:, 1:], atol=1e-3)
    np.testing.assert_allclose(found.depths.T, [depths, *slopes], rtol=1e-2, atol=1e-4)
    np.testing.assert_array_equal(found.data.view(np.int32)[:, 2], covered.numbers)


def test_capsules_cover_what_lies_within_their_radius():
    random, projection = np.random.default_rng(2), camera()
    points, radius = random.uniform(-1.2, 1.2, (24, 3)), 0.1
    points[1] = points[0]  # a sphere
    ends = np.arange(24, dtype=np.int32).reshape(-1, 2)
    (found,) = capsule_fragments(points, np.full(24, radius), ends, projection, SKY)
    on_screen = projection.project(points)[:, [0, 1, 3]] * [*[projection.pixel_size] * 2, 1]

    def distances(places, starts, ways):
        along = ((places - starts) * ways).sum(axis=-1) / ((ways * ways).sum(axis=-1) + 1e-30)
        return np.linalg.norm(places - starts - along.clip(0, 1)[..., None] * ways, axis=-1)

    starts, ways = on_screen[::2], on_screen[1::2] - on_screen[::2]
    samples = (CORNERS[:, None] + SAMPLES)[:, :, None] * projection.pixel_size
    counts = (distances(samples, starts[:, :2], ways[:, :2]) < radius).sum(axis=2)
    np.testing.assert_array_equal(tally([found]), counts * IN_VIEW[:, None])
    places = (CORNERS[found.pixels] + PLACES[found.masks]) * projection.pixel_size
    own, hits = found.data.view(np.int32)[:, 2], np.column_stack([places, found.depths[:, 0]])
    np.testing.assert_allclose(distances(hits, starts[own], ways[own]), radius, atol=1e-4)


@pytest.mark.parametrize("size", [1e-9, 1.0, 1e9])
def test_smooth_normals_are_means_over_polygons_and_corners_in_turn(size):
    random = np.random.default_rng(3)
    rings = np.array([random.permutation(30)[:4] for _ in range(40)], np.int32)
    rims = np.stack([rings, np.roll(rings, -1, axis=1)], axis=2).reshape(-1, 2)
    hubs = np.arange(40, dtype=np.int32).repeat(4)
    polygons = Polygons(size * random.normal(size=(30, 3)), rims, hubs)
    sums = polygons.areas()[0]
    for _ in range(3):
        at_corners = unit(sums)
        at_hubs, sums = unit(at_corners[rings].sum(axis=1)), at_corners.copy()
        np.add.at(sums, rims[:, 0], at_hubs[hubs])
    found = Normals.smooth(polygons).vectors[:, :3]
    np.testing.assert_allclose(found, np.vstack([at_corners, at_hubs]), atol=1e-4)


def heap(counts):
    """Fragments that cross each other, so many in each of the first pixels."""
    random = np.random.default_rng(4)
    pixels = random.permutation(np.arange(len(counts), dtype=np.int32).repeat(counts))
    tables = (random.random((len(pixels), columns), np.float32) for columns in (3, 2, 1))
    return Fragments(pixels, random.integers(1, 32, len(pixels), np.uint8), *tables)


@pytest.mark.parametrize("opacity", [0.1, 1.0])
def test_a_fragment_weighs_what_those_before_it_leave_of_its_samples(opacity):
    pixels, masks, depths, *_ = fragments = heap([1, 0, 2, 5, 40, 41, 150])
    offsets = SAMPLES - PLACES[masks][:, None]
    own, covers = depths[:, :1] + (offsets * depths[:, None, 1:]).sum(axis=2), samples_of(masks)
    before = ((pixels == pixels[:, None])[..., None] & covers & (own < own[:, None])).sum(axis=1)
    weights = (covers * opacity * (1 - opacity) ** before).mean(axis=1)
    np.testing.assert_allclose(weights_of(fragments, opacity, 7), weights, atol=1e-6)


def test_a_pixel_is_the_weighted_sum_of_its_fragments_and_has_the_nearest_value():
    random = np.random.default_rng(5)
    fragments = heap(random.integers(0, 6, WIDTH * HEIGHT))
    colours = random.integers(0, 256, (len(fragments.pixels), 4), np.uint8)
    canvas = random.integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
    behind, (factors, gloss) = canvas.reshape(-1, 4).astype(float), fragments.light.T[..., None]
    lit = colours * factors * (1 - gloss) + 255 * gloss
    weights, wanted = weights_of(fragments, 0.4, len(behind))[:, None], behind.copy()
    np.add.at(wanted, fragments.pixels, weights * (lit - behind[fragments.pixels]))
    layer = PaintedLayer(fragments, colours.view(np.uint32).ravel(), 0.4, is_lit=False)
    values = composite(canvas, [layer], [], camera())
    np.testing.assert_allclose(canvas.reshape(-1, 4)[:, :3], wanted[:, :3], atol=0.501)
    nearest = np.append(fragments.data, np.nan)[fragments.nearest(len(behind))]
    np.testing.assert_array_equal(values.ravel(), nearest)


@pytest.mark.parametrize("perspective", [False, True])
def test_occlusion_sums_the_folds_between_opposite_points_and_is_blurred_on_planes(perspective):
    random = np.random.default_rng(6)
    depths = random.uniform(2, 3, (14, 17)).astype(np.float32)
    depths[random.random(depths.shape) < 0.2] = np.inf
    places, scales = np.flatnonzero(depths < np.inf), depths if perspective else 1
    rows, columns = np.indices(depths.shape)
    across, down = random.integers(-4, 5, (2, 9, 16), np.int32)
    inverses = random.uniform(1, 9, (9, 16)).astype(np.float32)

    def moved(image, x, y):
        """NaN beyond the picture."""
        return np.pad(image, 4, constant_values=np.nan)[rows + 4 + y, columns + 4 + x]

    x, y, inverse = (each.T[:, rows % 3 * 3 + columns % 3] for each in (across, down, inverses))
    with np.errstate(invalid="ignore"):
        falls = [depths - moved(depths, side * x, side * y) for side in (1, -1)]
        slopes = (np.array(falls) * inverse / scales).clip(min=-1e3)
        folds = (np.sin(np.arctan(slopes)).sum(axis=0) - 0.3).clip(min=0)
        shade = np.nansum(folds / (1 + 0.05 * slopes.max(axis=0) ** 2), axis=0) / 10
        x, y = np.indices((3, 3)).reshape(2, 9, 1, 1) - 1
        rises, near = moved(depths, x, y) - depths, 6 * 0.02 * scales
        counts = ((abs(rises) <= near) | (abs(rises + rises[::-1]) <= near)) & ~np.isnan(
            rises[::-1]
        )
        means = np.where(counts, moved(shade, x, y), 0).sum(axis=0) / counts.sum(axis=0)
    found = occlusion._hollows(depths, places, across, down, inverses, perspective)
    np.testing.assert_allclose(found.flat[places], shade.flat[places], atol=1e-5)
    light = occlusion._blurred(found, depths, places, 0.02, perspective)
    np.testing.assert_allclose(light.flat[places], (1 - 1.8 * means.flat[places]).clip(0.5), 1e-4)


@pytest.mark.parametrize("half_height", [0.3, 3e-3, 3e-5, 3e-6])
@pytest.mark.parametrize("distance", [0.0, 1.0])
def test_an_overset_background_stays_hidden_at_any_zoom(distance, half_height):
    def square(turn, rank):
        angles = turn + np.arange(4) * np.pi / 2
        x, y = 2.5 * half_height * np.array([np.cos(angles), np.sin(angles)])
        rims = np.array([[0, 1], [1, 2], [2, 3], [3, 0]], np.int32)
        corners = np.column_stack([x, y, 0.3 * x + 0.2 * y - 0.1])
        return Polygons(corners, rims, np.zeros(4, np.int32), np.full(4, rank, np.int8))

    projection = Pose(np.zeros(3), np.eye(3), distance, half_height).projection(VIEWPORT)
    scene = projected([(Polygons.join([square(0.2, 0), square(0.9, 1)]), None)], projection)
    _, masks, numbers = nearest_covered(Triangles.of(scene, False))
    assert samples_of(masks).sum() == 5 * IN_VIEW.sum()
    assert (numbers >= 4).all()
