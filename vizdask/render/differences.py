"""Subtracting two pictures that were taken through one camera."""

import numpy as np

from vizdask.arrays import Array
from vizdask.render.viewmap import ViewMap

DEFAULT_TOLERANCE = 0.01  # of the picture's height


class Difference:
    """A sample is masked where either side has nothing, or their surfaces lie too far apart."""

    def __init__(self, case: ViewMap, baseline: ViewMap, tolerance: float | None) -> None:
        edges = np.union1d(case.edges, baseline.edges)
        self.case, self.baseline = case.with_edges(edges), baseline.with_edges(edges)
        shared = (self.case.seen >= 0) & (self.baseline.seen >= 0)
        self._apart = np.empty(0, np.int64)
        if len(case.relief) and len(baseline.relief):
            self._apart = np.flatnonzero(shared & self._lie_apart(tolerance))
            shared[self._apart] = False
        ours = np.count_nonzero(case.picture(case.seen) >= 0)
        self.coverage = float(np.count_nonzero(case.picture(shared)) / ours) if ours else 1.0

    def of(self, ours: Array, theirs: Array) -> Array:
        """From the two sides' samples."""
        samples = ours - theirs
        samples[self._apart] = np.nan
        return samples

    def _lie_apart(self, tolerance: float | None) -> Array:
        (depth, facing), (other_depth, other_facing) = self.case.relief.T, self.baseline.relief.T
        # Along the normal, or two close surfaces that are seen at a slant would count as apart.
        gap = np.abs(depth - other_depth) * np.maximum(facing, other_facing)
        if tolerance is None:
            lens = self.case.lens
            height = (lens.viewport.bottom - lens.viewport.top) * lens.pixel_size
            tolerance = DEFAULT_TOLERANCE * height * (depth if lens.perspective else 1)
        return gap > tolerance  # type: ignore[no-any-return]
