"""Statistics over time, gathered one step at a time."""

from collections.abc import Iterable

import numpy as np

from vizdask.arrays import Array
from vizdask.campaign.expressions import Reduction, magnitude


def reduce_steps(reduction: Reduction, steps: Iterable[Array]) -> Array:
    """Each step has the shape (samples, components), and all count alike."""
    count, result, squares = 0, np.zeros(1), np.zeros(1)
    with np.errstate(all="ignore"):
        for step in steps:
            value = step if reduction == "mean" or step.shape[1] == 1 else magnitude(step)
            count += 1
            if reduction in ("min", "max"):
                keep = np.minimum if reduction == "min" else np.maximum
                result = value if count == 1 else keep(result, value)
            else:  # Welford's way loses no digits when a large mean hides a small fluctuation
                change = value - result
                result = result + change / count
                squares = squares + change * (value - result)
        if reduction == "std":
            return np.sqrt(squares / count)
        return np.sqrt(squares / count + result**2) if reduction == "rms" else result
