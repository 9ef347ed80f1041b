"""From a volume's values to a brick, with the colour and the extinction of each value."""

from collections.abc import Sequence

import numpy as np

from vizdask._util.arrays import Array
from vizdask.render.colour.painter import Painter
from vizdask.render.scene.volume import TABLE_SIZE

Curve = Sequence[tuple[float, float]]  # values, each with its extinction per unit length

_DEPTH = 9.0  # the optical depth of a brick that is full of the greatest value, by default


class Transfer:
    def __init__(self, painter: Painter, curve: Curve | None, width: float) -> None:
        """`width` is that of the brick. By default it is clear at 0, or else at the low end."""
        self._scale = scale = painter.scale
        knots = scale.fractions(np.array([value for value, _ in curve or ()], float))
        self._span = max(knots.min(initial=0), -1 if scale.log else -np.inf), knots.max(initial=1)
        fractions = np.linspace(*self._span, TABLE_SIZE)
        values = scale.low + fractions * (scale.high - scale.low)
        values = scale.low * (scale.high / scale.low) ** fractions if scale.log else values
        if curve:
            extinctions = np.interp(values, *np.transpose(curve))
        else:
            clear = 0.0 if scale.log else float(np.clip(scale.fractions(np.zeros(1))[0], 0, 1))
            extinctions = (
                _DEPTH / width * (np.abs(fractions - clear) / max(clear, 1 - clear)) ** 1.5
            )
        colours = painter.colours(values.astype(np.float32)).view(np.uint8).reshape(-1, 4)[:, :3]
        self.table = np.column_stack([colours, extinctions, values]).astype(np.float32)

    def levels(self, values: Array) -> Array:
        first, last = self._span
        places = (self._scale.fractions(values) - first) * ((TABLE_SIZE - 1) / (last - first))
        return np.asarray(places.clip(0, TABLE_SIZE - 1), np.float32)

    def shows(self, levels: Array) -> bool:
        low, high = (f.reduce(levels, axis=None) for f in (np.fmin, np.fmax))
        return bool(low <= high and self.table[int(low) : int(np.ceil(high)) + 1, 3].any())
