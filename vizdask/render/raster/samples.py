"""A picture's samples before they are painted, and the nearer of two such pictures."""

from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.render.raster.viewmap import ViewMap, widened


@dataclass(frozen=True)
class Samples:
    view_map: ViewMap  # only its viewport and its edges still hold after `nearer`
    values: Array
    gain: Array
    depth: Array
    flow: tuple[Array, ...]  # on screen, at the pixels' centres; none without streaks

    @classmethod
    def of(cls, view_map: ViewMap, values: Array, flow: tuple[Array, ...]) -> "Samples":
        return cls(view_map, view_map.replay(values), view_map.gain, view_map.depth, flow)

    def nearer(self, other: "Samples") -> "Samples":
        """Both maps need their depths."""
        is_edge = np.zeros(self.view_map.pixel_count, bool)
        is_edge[self.view_map.edges] = is_edge[other.view_map.edges] = True
        edges = np.flatnonzero(is_edge).astype(np.int32)
        ours, theirs = (each.view_map.samples_for(edges) for each in (self, other))
        count, merged = len(is_edge), []
        is_ours = widened(self.depth, count, ours) <= widened(other.depth, count, theirs)
        for name in ("values", "gain", "depth"):
            merged.append(widened(getattr(other, name), count, theirs))
            np.copyto(merged[-1], widened(getattr(self, name), count, ours), where=is_ours)
        flow = (
            np.where(is_ours[:count], *pair) for pair in zip(self.flow, other.flow, strict=True)
        )
        values, gain, depth = merged
        return Samples(replace(other.view_map, edges=edges), values, gain, depth, tuple(flow))
