"""Statistics over time, gathered one step at a time."""

from collections.abc import Iterable

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.variable import Reduction
from vizdask.fields.functions import magnitude


def reduce_steps(reduction: Reduction, steps: Iterable[tuple[Array, float]]) -> Array:
    """Each step has values, of the shape (samples, components), and a weight."""
    total, result, squares = 0.0, np.zeros(1), np.zeros(1)
    with np.errstate(all="ignore"):
        for step, weight in steps:
            step = step.astype(float, copy=False)
            value = step if reduction == "mean" or step.shape[1] == 1 else magnitude(step)
            total += weight
            if reduction in ("min", "max"):
                keep = np.minimum if reduction == "min" else np.maximum
                result = value if total == weight else keep(result, value)
            else:  # Welford's way loses no digits when a large mean hides a small fluctuation
                change = value - result
                result = result + change / (total / weight)
                squares = squares + weight * change * (value - result)
        if reduction == "std":
            return np.sqrt(squares / total)
        return np.sqrt(squares / total + result**2) if reduction == "rms" else result
