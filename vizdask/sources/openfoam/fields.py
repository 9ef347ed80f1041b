"""A field file: values in cells or at points, and on patches."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError, InputError, Place
from vizdask.mesh.piece import Association, CellSelection, Patch
from vizdask.sources.model import FieldInfo
from vizdask.sources.openfoam.syntax.dimensions import powers_of, units_of
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam, open_head
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.parser import Parser
from vizdask.sources.openfoam.syntax.scopes import Dictionary, Unknown, first_unknown
from vizdask.sources.openfoam.transforms import mirrored, turned_to_wedge
from vizdask.sources.remarks import remark

_COMPONENTS = {"Scalar": 1, "Vector": 3, "SphericalTensor": 1, "SymmTensor": 6, "Tensor": 9}
_CLASS = re.compile(rf"(vol|point)({'|'.join(_COMPONENTS)})Field(::Internal)?")
_MIRRORS = ("slip", "symmetry", "symmetryPlane")
_NEED_A_VALUE = re.compile(r"|calculated|coded.*|.*[fF]ixedValue")
_MOST_BYTES_PER_ROW = 9 * 26  # a tensor in text


def is_drawable(file: File) -> bool:
    """Raises `InputError` where the header does not tell."""
    with open_head(file) as parser:
        name = parser.header.get("class", "")
        if not name:
            raise parser.damaged("its header names no class")
        return _CLASS.fullmatch(name) is not None


def read_info(file: File) -> FieldInfo:
    with open_head(file) as parser, EntryReader(parser, file.case) as reader:
        width, association, _ = _class_of(parser)
        try:
            units = units_of(reader.read(until="dimensions").get("dimensions"))
        except DamagedFileError:
            if parser.content.path.suffix != ".gz":  # of which only the start is at hand
                raise
            units = ""
    return FieldInfo(width, units, association)


@contextmanager
def open_field(file: File, rows: int) -> Iterator["FieldFile"]:
    """`rows` is about how many values the mesh calls for."""
    with (
        open_foam(file, rows * _MOST_BYTES_PER_ROW) as parser,
        EntryReader(parser, file.case) as reader,
    ):
        yield FieldFile(parser, reader)


class FieldFile:
    def __init__(self, parser: Parser, reader: EntryReader) -> None:
        self._place = Place(parser.content.path)
        self.width, self.association, is_bare = _class_of(parser)
        # The whole file is parsed, so that one cut short is noticed whatever is taken from it.
        entries = reader.read()
        key = "value" if is_bare and "internalField" not in entries else "internalField"
        self._inner = entries.get(key, entries.gap and [entries.gap])
        self._patches = entries.get("boundaryField", entries.gap and [entries.gap])
        if self._inner is None:
            raise parser.damaged(f"it has no {key}")
        if is_bare:
            self._patches = None
        elif not isinstance(self._patches, Dictionary) and not first_unknown(self._patches):
            raise parser.damaged("it has no boundaryField")

    def at_selection(self, selection: CellSelection) -> Array:
        cells = self.at_cells(selection.cell_count, selection.cells)
        if not len(selection.faces):
            return cells
        faces = cells[selection.owners]
        for patch in selection.patches:
            if patch.kind != "wedge" and (patch.kind != "boundary" or self._patches is None):
                continue
            low, high = selection.faces.searchsorted([patch.start, patch.start + patch.size])
            if high > low:
                rows = selection.faces[low:high] - patch.start
                faces[low:high] = self._on(
                    patch, rows, faces[low:high], selection.normals[low:high]
                )
        return np.concatenate([cells, faces])

    def at_cells(self, count: int, cells: Array) -> Array:
        self._expect("cell")
        return self._take(self._inner, count, cells, "cells")

    def at_points(self, count: int, labels: Array) -> Array:
        self._expect("point")
        return self._take(self._inner, count, labels, "points")

    def finite_sizes(self, count: int) -> Iterator[Array]:
        """Values or magnitudes, a few at a time; one stands for all where they are uniform."""
        values = self._values(self._inner, count, f"{self.association}s")
        for block in values.blocks() if isinstance(values, NumberList) else [values[:count]]:
            with np.errstate(over="ignore", invalid="ignore"):
                rows = block.astype(np.float64, copy=False)
                sizes = np.sqrt(np.einsum("ij,ij->i", rows, rows)) if self.width > 1 else rows[:, 0]
            yield sizes[np.isfinite(sizes)]

    def in_cells(self) -> NumberList | Array:
        """As stored, for where the number of cells is not known. A uniform value is one row."""
        self._expect("cell")
        return self._values(self._inner, None, "cells")

    def check(self, count: int, patches: tuple[Patch, ...]) -> None:
        """Raises what reading all of it would, short of decoding its lists."""
        self._values(self._inner, count, f"{self.association}s")
        if self.association == "cell" and self._patches is not None:
            for patch in patches:
                if patch.kind == "boundary" and patch.size:
                    self._stored(patch)

    def is_zero_inside(self) -> bool:
        values = self._values(self._inner, None, f"{self.association}s")
        return not values.count if isinstance(values, NumberList) else not values.any()

    def has_lists_on_patches(self) -> bool:
        conditions = self._patches.values() if isinstance(self._patches, Dictionary) else ()
        values = (each.get("value") for each in conditions if isinstance(each, Dictionary))
        return any(isinstance(value, list) and value[:1] == ["nonuniform"] for value in values)

    def _expect(self, association: Association) -> None:
        if self.association != association:
            raise self._place.error(
                f"it is a {self.association} field here, but not in other steps or regions. "
                "Leave this step out of 'times'."
            )

    def _on(self, patch: Patch, rows: Array, inside: Array, normals: Array) -> Array:
        """Values on some of a patch's faces, given those in the cells behind them."""
        if patch.kind == "wedge":
            return turned_to_wedge(inside, normals)
        kind, stored = self._stored(patch)
        if stored is not None:
            return _rows_of(stored, rows)
        if kind == "noSlip":
            return np.zeros_like(inside)
        return mirrored(inside, normals) if kind in _MIRRORS else inside

    def _stored(self, patch: Patch) -> tuple[str, NumberList | Array | None]:
        """The condition's type, and its values unless they follow from the cells'."""
        what, condition = f"faces on '{patch.name}'", self._condition(patch)
        kind = condition.word("type")
        if unknown := first_unknown(condition.get("type")):
            raise self._unknown(what, unknown)
        if kind in ("noSlip", "zeroGradient", *_MIRRORS):
            return kind, None
        for key in ("value", "uniformValue", "freestreamValue"):
            if key in condition:
                return kind, self._values(condition[key], patch.size, what)
        if condition.gap or kind.startswith("coded"):
            raise self._unknown(what, condition.gap or Unknown(f"{kind} is never run"))
        if _NEED_A_VALUE.fullmatch(kind):
            raise self._place.error(f"patch '{patch.name}' has no value. Restore the file.")
        return kind, None

    def _condition(self, patch: Patch) -> Dictionary:
        """As OpenFOAM looks it up: by name, then by the last group, then by the last pattern."""
        entries = found = self._patches
        if isinstance(entries, Dictionary):
            found = entries.get(patch.name)
            if found is None and entries.gap:
                found = [entries.gap]
            if found is None:
                groups = (entries[key] for key in reversed(entries) if key in patch.groups)
                found = next(groups, None)
            if found is None:
                found = entries.by_pattern(patch.name)
        if isinstance(found, Dictionary):
            return found
        for group in patch.groups:
            if group in _MIRRORS[1:]:  # such a patch admits no other condition
                return Dictionary.of_type(group)
        if unknown := first_unknown(found):
            raise self._unknown(f"faces on '{patch.name}'", unknown)
        remark(f"{self._place} has no entry for patch '{patch.name}': it shows its cells' values.")
        return Dictionary.of_type("zeroGradient")

    def _take(self, entry: Any, count: int, rows: Array, what: str) -> Array:
        return _rows_of(self._values(entry, count, what), rows)

    def _values(self, entry: Any, count: int | None, what: str) -> NumberList | Array:
        """A list, or rows in double precision: `count` of them, or one for all."""
        if unknown := first_unknown(entry):
            raise self._unknown(what, unknown)
        if isinstance(entry, list):  # openfoam.org allows units beside a value
            entry = [item for item in entry if powers_of(item) is None]
        values: NumberList | Array
        match entry:
            case ["nonuniform", NumberList() as numbers] if numbers.width == self.width:
                found, values = numbers.count, numbers
            case ["nonuniform", "0"] if not count:
                return np.empty((0, self.width))
            case ["nonuniform", list() as rows] | ["nonuniform", str(), list() as rows]:
                found, values = len(rows), self._array(rows, len(rows), what)
            case ["uniform" | "constant", value] | [value]:
                return self._array(value, 1, what)
            case _:
                raise self._unknown(what, Unknown("it is not plain numbers in SI units"))
        if count is not None and found != count:
            raise self._place.error(
                f"it has {found:,} values for {count:,} {what}. It belongs to "
                "another mesh: leave its step out of 'times'."
            )
        return values

    def _array(self, words: Any, count: int, what: str) -> Array:
        try:
            return np.array(words, np.float64).reshape(count, self.width)
        except (TypeError, ValueError):
            pass
        raise self._unknown(what, Unknown(f"it is not {self.width} plain number(s)"))

    def _unknown(self, what: str, unknown: Unknown) -> InputError:
        return self._place.error(
            f"the value for the {what} cannot be worked out: {unknown.reason}. "
            "Mend that, or leave this step out of 'times'."
        )


def _rows_of(values: NumberList | Array, rows: Array) -> Array:
    if isinstance(values, NumberList):
        return values.take(rows, values.precision)
    return values.repeat(len(rows), axis=0) if len(values) == 1 else values[rows]


def _class_of(parser: Parser) -> tuple[int, Association, bool]:
    """Its components, where they lie, and whether it goes without patches."""
    name = parser.header.get("class", "")
    match = _CLASS.fullmatch(name)
    if match is None:
        raise Place(parser.content.path).error(
            f"it is a {name or 'file without a class'}. Only fields in cells (vol…Field) or at "
            "points (point…Field) can be drawn."
        )
    return _COMPONENTS[match[2]], "cell" if match[1] == "vol" else "point", bool(match[3])
