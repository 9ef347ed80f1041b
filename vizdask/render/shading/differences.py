"""Subtracting two pictures that were taken through one camera."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.render.raster.spans import Replay
from vizdask.render.raster.viewmap import ViewMap

DEFAULT_TOLERANCE = 0.25  # of a face's width: two meshes of one body differ by less


class Difference:
    """A sample is masked where either side has nothing, or their surfaces lie too far apart."""

    def __init__(self, case: ViewMap, baseline: ViewMap, tolerance: float | None) -> None:
        edges = np.union1d(case.edges, baseline.edges)
        self.case, self.baseline = case.with_edges(edges), baseline.with_edges(edges)
        shared = (self.case.seen >= 0) & (self.baseline.seen >= 0)
        self._apart = np.empty(0, np.int64)
        if len(case.faces) and len(baseline.faces):
            self._apart = np.flatnonzero(shared & self._lie_apart(tolerance))
            shared[self._apart] = False
        ours = np.count_nonzero(case.picture(case.seen) >= 0)
        self.coverage = float(np.count_nonzero(case.picture(shared)) / ours) if ours else 1.0

    def of(self, ours: Replay, theirs: Replay) -> Replay:
        return Replay(ours.sides + theirs.sides, self._apart)

    def _lie_apart(self, tolerance: float | None) -> Array:
        facing, width = np.maximum(*(m.faces[m.hubs[m.seen]] for m in (self.case, self.baseline))).T
        # Along the normal, or two close surfaces that are seen at a slant would count as apart.
        gap = np.abs(self.case.depth - self.baseline.depth) * facing
        return gap > (tolerance or DEFAULT_TOLERANCE * width)  # type: ignore[no-any-return]
