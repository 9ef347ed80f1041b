"""The spread of a great many values, kept small and merged in any order."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array

_RANKS = np.linspace(0, 1, 2001)


@dataclass(frozen=True)
class QuantileSketch:
    count: int
    quantiles: list[float]  # evenly spaced in rank, from the least value to the greatest

    @classmethod
    def extremes_of(cls, values: Array) -> "QuantileSketch":
        ends = [float(ufunc.reduce(values, initial=np.nan)) for ufunc in (np.fmin, np.fmax)]
        return cls(1, ends) if np.isfinite(ends).all() else cls(0, [])

    @classmethod
    def of(cls, values: Array) -> "QuantileSketch":
        ordered = np.sort(values[np.isfinite(values)])
        if not len(ordered):
            return cls(0, [])
        return cls(len(ordered), ordered[np.rint(_RANKS * (len(ordered) - 1)).astype(int)].tolist())

    @classmethod
    def merged(cls, spreads: Iterable["QuantileSketch"]) -> "QuantileSketch":
        parts = [part for part in spreads if part.count]
        if not parts:
            return cls(0, [])
        values = np.concatenate([part.quantiles for part in parts])
        weights = np.concatenate([np.full(len(p.quantiles), float(p.count)) for p in parts])
        order = values.argsort(kind="stable")
        ranks = np.cumsum(weights[order]) / weights.sum()
        picks = ranks.searchsorted(np.linspace(0, 1, len(parts[0].quantiles)))
        picks[-1] = len(values) - 1
        return cls(sum(part.count for part in parts), values[order][picks].tolist())

    def percentile(self, percent: float) -> float:
        return float(np.percentile(self.quantiles or [0.0], percent))
