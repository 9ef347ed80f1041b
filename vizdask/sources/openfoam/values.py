"""The numbers that an entry of a field file stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError, Place
from vizdask.sources.openfoam.syntax.dimensions import powers_of
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.scopes import Unknown, first_unknown

Values = NumberList | Array  # a list, or rows in double precision; one row stands for all


@dataclass(frozen=True)
class Expected:
    """What an entry must hold, and how to name it if it does not."""

    place: Place
    width: int
    count: int | None
    what: str

    def values(self, entry: Any) -> Values:
        if unknown := first_unknown(entry):
            raise self.unknown(unknown)
        if isinstance(entry, list):  # openfoam.org allows units beside a value
            entry = [item for item in entry if powers_of(item) is None]
        values: Values
        match entry:
            case ["nonuniform", NumberList() as numbers] if numbers.width == self.width:
                found, values = numbers.count, numbers
            case ["nonuniform", "0"] if not self.count:
                return np.empty((0, self.width))
            case ["nonuniform", list() as rows] | ["nonuniform", str(), list() as rows]:
                found, values = len(rows), self._array(rows, len(rows))
            case ["uniform" | "constant", value] | [value]:
                return self._array(value, 1)
            case _:
                raise self.unknown(Unknown("it is not plain numbers in SI units"))
        if self.count is not None and found != self.count:
            raise self.place.error(
                f"it has {found:,} values for {self.count:,} {self.what}. It belongs to "
                "another mesh: leave its step out of 'times'."
            )
        return values

    def take(self, entry: Any, rows: Array, room: int = 0) -> Array:
        """With room for so many more rows after them."""
        values = self.values(entry)
        if isinstance(values, NumberList):
            return values.take(rows, values.precision, room)
        taken = np.empty((len(rows) + room, self.width))
        taken[: len(rows)] = values if len(values) == 1 else values[rows]
        return taken

    def unknown(self, unknown: Unknown) -> InputError:
        return self.place.error(
            f"the value for the {self.what} cannot be worked out: {unknown.reason}. "
            "Mend that, or leave this step out of 'times'."
        )

    def _array(self, words: Any, count: int) -> Array:
        try:
            return np.array(words, np.float64).reshape(count, self.width)
        except (TypeError, ValueError):
            pass
        raise self.unknown(Unknown(f"it is not {self.width} plain number(s)"))
