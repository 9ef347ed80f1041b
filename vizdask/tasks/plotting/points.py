"""The numbers of probes and lines."""

from collections.abc import Iterator

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.streamlines import in_words
from vizdask.fields.functions import drawn
from vizdask.mesh.sparse import SparseMatrix
from vizdask.tasks.drawing.composition import ValueMap
from vizdask.tasks.drawing.stored_values import Rows
from vizdask.tasks.plotting.sample_files import Numbers
from vizdask.tasks.plotting.sampler import Sampler


def numbers(sampler: Sampler) -> Iterator[Numbers]:
    view = sampler.view
    given = view.line.positions() if view.line else list((view.probes or {}).values())
    points, (rows, stored) = np.array(given), _stored(sampler)
    # A point on a seam or a mirror is there twice, with the same value.
    first = {point: row for row, point in reversed(list(enumerate(map(tuple, stored.tolist()))))}
    places = np.array([first.get(point, -1) for point in given])
    is_shown, misses = places >= 0, _misses(sampler, places >= 0)
    if view.clip:
        low, high = np.array(view.clip.bounds())
        is_shown &= ((low <= points) & (points <= high)).all(axis=1)
    rows = rows.then(SparseMatrix.picking(places[is_shown]))
    lengths = np.linalg.norm(points - points[0], axis=1)

    def at(step: str) -> Numbers:
        found, values = drawn(sampler.values(step, rows)), np.full(len(points), np.nan)
        for condition in sampler.series.conditions:
            found[~(sampler.shape.values(condition, step, rows)[:, 0] > 0)] = np.nan
        values[is_shown] = found
        table = np.column_stack([lengths, points, values]) if view.line else values[None]
        return Numbers({"": table}, misses)

    return sampler.each_step(at)


def _stored(sampler: Sampler) -> tuple[ValueMap, Array]:
    """The points that were found, on all copies of the model."""
    geometry = sampler.geometry
    layers = {number: geometry.layer(number) for number in geometry.layers}
    sources = ((n, Rows(geometry, n, np.arange(layer.row_count))) for n, layer in layers.items())
    corners = (part for layer in layers.values() for part in layer.corners())
    return ValueMap(tuple(sources)), np.concatenate([np.empty((0, 3)), *corners])


def _misses(sampler: Sampler, is_found: Array) -> list[str]:
    where = f"no cell of {sampler.shape.spec.case}: it is inside a body, or outside the mesh"
    if sampler.view.line:
        return [sampler.fault(f"the line passes through {where}. Move it.")] * (not is_found.any())
    probes = zip((sampler.view.probes or {}).items(), is_found, strict=True)
    missed = [f"the probe '{name}' at {in_words(at)}" for (name, at), found in probes if not found]
    return [sampler.fault(f"{each} lies in {where}. Move it into the fluid.") for each in missed]
