"""The numbers of a section through some patches."""

from collections.abc import Iterator

import numpy as np

from vizdask._util.arrays import Array
from vizdask.fields.functions import drawn
from vizdask.mesh.sections import CuttingPlane, Section, section_of
from vizdask.tasks.drawing.composition import Composition, ValueMap, compose, portions
from vizdask.tasks.drawing.shape_checks import check_shape
from vizdask.tasks.plotting.sample_files import Numbers
from vizdask.tasks.plotting.sampler import Sampler

_ROUGHNESS = 1e-5  # of the patches' size: a mesher leaves a plane of symmetry slightly rough


def numbers(sampler: Sampler) -> Iterator[Numbers]:
    spec, geometry = sampler.shape.spec, sampler.geometry
    check_shape(spec, geometry)
    hull = np.concatenate([copy.apply(geometry.layer(0).hull()) for copy in spec.copies])
    plane, axis = _plane(sampler, hull), "xyzs".index(sampler.view.abscissa) % 3
    near = compose(geometry, portions(geometry, spec.instances[0]), spec, plane.cuts)

    def cut(shape: Composition) -> tuple[Section, ValueMap]:
        section = section_of(shape.polygons, plane, shape.smooth, geometry.quantum, axis)
        return section, shape.values.then(section.values)

    whole = cut(near)
    misses = [] if len(whole[0].positions) else [_why_missed(sampler, hull)]

    def at(step: str) -> Numbers:
        section, rows = cut(sampler.shape.where(near, step)) if sampler.series.conditions else whole
        table = np.column_stack(
            [section.lengths, section.positions, drawn(sampler.values(step, rows))]
        )
        gaps = np.flatnonzero(np.diff(section.curves)) + 1
        return Numbers({"": np.insert(table, gaps, np.nan, axis=0)}, misses)

    return sampler.each_step(at)


def _plane(sampler: Sampler, hull: Array) -> CuttingPlane:
    """It faces the patches, if they end on it."""
    assert sampler.view.section
    origin, normal = map(np.array, sampler.view.section.origin_and_normal())
    tolerance = _ROUGHNESS * np.ptp(hull, axis=0).max()
    plane = CuttingPlane(origin, normal / np.linalg.norm(normal), tolerance)
    return plane if plane.heights(hull).max() > tolerance else plane._replace(normal=-plane.normal)


def _why_missed(sampler: Sampler, hull: Array) -> str:
    section = sampler.view.section
    assert section
    axes = np.flatnonzero(section.origin_and_normal()[1])
    spans = (f"{'xyz'[a]} from {hull[:, a].min():.4g} to {hull[:, a].max():.4g}" for a in axes)
    within = " within the box of 'clip'" * bool(sampler.view.clip)
    return sampler.fault(
        f"the plane of the section misses {', '.join(section.surface)}{within}. In "
        f"{sampler.shape.spec.case} that spans {', '.join(spans)}. Move the plane."
    )
