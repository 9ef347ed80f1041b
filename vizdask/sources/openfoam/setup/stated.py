"""The boundary conditions of a field as its files state them: types, and some of their numbers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError, Place
from vizdask.mesh.piece import Patch
from vizdask.sources.openfoam.fields import open_field
from vizdask.sources.openfoam.setup.boundary import Shares
from vizdask.sources.openfoam.setup.costs import MOST_BYTES, bytes_to_sample
from vizdask.sources.openfoam.syntax.files import File
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.scopes import Dictionary
from vizdask.sources.openfoam.values import Expected

_RANKS_FOR_A_PATCH = 4
_MOST_RANKS = 32
_MOST_ROWS = 200


@dataclass(frozen=True)
class Condition:
    type: str = ""
    numbers: dict[str, Array] = field(default_factory=dict)  # rows, of some faces or for all


def read_conditions(
    file_of: Callable[[int], File], ranks: int, patches: Sequence[Patch], shares: dict[str, Shares]
) -> dict[str, Condition]:
    """A rank has values only for its own faces, so those of the inlets and outlets are read."""
    wanted = [0]
    for patch in patches:
        if patch.kind == "boundary" and "wall" not in patch.groups:
            holders = list(shares.get(patch.name, ()))
            wanted += holders[:: -(-len(holders) // _RANKS_FOR_A_PATCH) or 1]
    most = min(_MOST_RANKS, MOST_BYTES // max(bytes_to_sample(file_of(0), ranks), 1))
    found: dict[str, Condition] = {}
    for rank in list(dict.fromkeys(wanted))[:most]:
        with open_field(file := file_of(rank), 0) as opened:
            for patch in patches:
                if isinstance(entries := opened.entry(patch), Dictionary):
                    known = found.setdefault(patch.name, Condition(entries.word("type")))
                    if rank in shares.get(patch.name, [rank]):
                        _add_numbers(known.numbers, entries, Place(file.path))
    return found


def _add_numbers(numbers: dict[str, Array], entries: Dictionary, place: Place) -> None:
    for key, entry in entries.items():
        for width in (1, 3):
            with suppress(InputError):
                rows = Expected(place, width, None, "faces").values(entry)
                if isinstance(rows, NumberList):
                    rows = rows.pick(np.arange(0, rows.count, rows.count // _MOST_ROWS + 1))
                known = numbers.get(key, rows[:0])
                if len(rows) and np.isfinite(rows).all() and known.shape[1] == width:
                    numbers[key] = np.concatenate([known, rows])
