"""The numbers of integrals and averages."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.cell_sums import CellSums
from vizdask.mesh import sums
from vizdask.tasks.drawing.composition import Composition, compose, in_batches, portions
from vizdask.tasks.drawing.shape_checks import check_shape, corners_shown
from vizdask.tasks.plotting.sample_files import Numbers
from vizdask.tasks.plotting.sampler import Sampler
from vizdask.tasks.plotting.specs import Topic


class _Measured(NamedTuple):
    shape: Composition
    areas: Array
    extents: Array | None  # along the axis


def numbers(sampler: Sampler) -> Iterator[Numbers]:
    extractor = sampler.shape.spec.extractor
    stations, found = (
        _of_cells(sampler, extractor) if isinstance(extractor, CellSums) else _of_polygons(sampler)
    )
    for shares in found:
        running = shares.cumsum(axis=0)
        known, unknown = running[-1, :2]
        if unknown > 1e-9 * known:
            spec, share = sampler.shape.spec, unknown / (known + unknown)
            kind = "volume" if isinstance(extractor, CellSums) else "area"
            sampler.context.warn(
                sampler.fault(
                    f"a variable has no value on {100 * share:.3g}% of this {kind} of {spec.case}, "
                    "which is left out of the sum."
                )
            )
        with np.errstate(invalid="ignore"):
            values = running[:, 2:] / (
                known if sampler.view.average or (unknown and not known) else 1
            )
        rows: dict[Topic, Array] = {"": values[-1:]}
        if sampler.view.along:
            rows["-along"] = np.column_stack([stations, values])
        yield Numbers(rows)


def _of_cells(sampler: Sampler, extractor: CellSums) -> tuple[Array, list[Array]]:
    """They were summed as the case was read."""
    geometry, spec = sampler.geometry, sampler.shape.spec
    if not geometry.layers:
        raise spec.place.error(extractor.IF_EMPTY.format(spec.case))
    places = np.concatenate([part[:, 0] for part in geometry.layer(0).corners()]).astype(int)
    shares = sums.sums_by(places, np.concatenate([*geometry.layer(0).sums()]), sums.STATIONS)
    stations = sums.stations_over(extractor.extent(geometry.mesh_bounds))
    return stations, [shares] * len(sampler.steps)


def _of_polygons(sampler: Sampler) -> tuple[Array, list[Array]]:
    """A large surface goes through all the steps in batches."""
    spec, geometry, along = sampler.shape.spec, sampler.geometry, sampler.view.along
    check_shape(spec, geometry)
    axis, stations = "xyz".index(along) if along else None, np.empty(0)
    if axis is not None:
        shown = (part[:, axis] for part in corners_shown(spec, geometry, few=True) if len(part))
        stations = sums.stations_over(np.array([(part.min(), part.max()) for part in shown]))

    def at(whole: _Measured, step: str) -> Array:
        shape = sampler.shape.where(whole.shape, step)
        _, areas, extents = whole if shape is whole.shape else _measured(shape, axis)
        if not len(areas):
            return np.zeros((len(stations) or 1, 5 if sampler.is_vector else 3))
        values = sampler.values(step, shape.values).astype(float)
        with np.errstate(invalid="ignore"):
            amounts = (
                sums.polygon_integrals(shape.polygons, values)
                if shape.smooth
                else areas[:, None] * values
            )
        terms = sums.terms_of(areas, amounts)
        if extents is None:
            return np.asarray(terms.sum(axis=0, keepdims=True))
        return sums.shares_along(stations, extents, terms)

    totals = np.zeros(1)
    for batch in in_batches(geometry, portions(geometry, spec.instances[0])):
        whole = _measured(compose(geometry, batch, spec), axis)
        totals = totals + np.array([*sampler.each_step(partial(at, whole))])
    return stations, list(totals)


def _measured(shape: Composition, axis: int | None) -> _Measured:
    polygons = shape.polygons
    if shape.smooth:
        areas = sums.polygon_integrals(polygons, np.ones((len(polygons.corners), 1)))[:, 0]
    else:
        areas = np.linalg.norm(polygons.areas()[1], axis=1) / 2
    if axis is None:
        return _Measured(shape, areas, None)
    coordinates = polygons.corners[polygons.rims[:, 0], axis]
    return _Measured(shape, areas, sums.spans(polygons.hubs, coordinates, len(areas)))
