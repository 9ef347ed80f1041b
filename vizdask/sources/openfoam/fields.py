"""A field file: values in cells or at points, and on patches."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError, Place
from vizdask.mesh.piece import Association, CellSelection, Patch
from vizdask.sources.model import FieldInfo
from vizdask.sources.openfoam.conditions.rules import (
    SYMMETRIES,
    Faces,
    NoMesh,
    Surroundings,
    stored_key,
    values_on,
)
from vizdask.sources.openfoam.conditions.time_functions import NotWorkedOut, value_at
from vizdask.sources.openfoam.conditions.transforms import turned_to_wedge
from vizdask.sources.openfoam.syntax.dimensions import units_of
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam, open_head
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.parser import Parser
from vizdask.sources.openfoam.syntax.scopes import Dictionary, first_unknown
from vizdask.sources.openfoam.values import Expected, Values
from vizdask.sources.remarks import remark

_COMPONENTS = {"Scalar": 1, "Vector": 3, "SphericalTensor": 1, "SymmTensor": 6, "Tensor": 9}
_CLASS = re.compile(rf"(vol|point)({'|'.join(_COMPONENTS)})Field(::Internal)?")
_MOST_BYTES_PER_ROW = 9 * 26  # a tensor in text, or three vectors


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
        yield FieldFile(file, parser, reader)


class FieldFile:
    def __init__(self, file: File, parser: Parser, reader: EntryReader) -> None:
        self._file, self._place = file, Place(parser.content.path)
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

    def at_selection(self, selection: CellSelection, surroundings: Surroundings) -> Array:
        found = self.at_cells(selection.cell_count, selection.cells, len(selection.faces))
        if not len(selection.faces):
            return found
        values = found[len(selection.cells) :]
        values[:] = found.take(selection.owners, axis=0)
        for patch in selection.patches:
            span = selection.faces_in(patch)
            numbers, normals = selection.faces[span], selection.normals[span]
            if patch.kind == "wedge":
                values[span] = turned_to_wedge(values[span], normals)
            elif len(numbers) and self._has_condition(patch):
                expected = self._on(patch)
                faces = Faces(patch, numbers, values[span], normals, expected, surroundings)
                with np.errstate(over="ignore"):  # the cells may be in single precision
                    values[span] = self._on_faces(faces)
        return found

    def at_cells(self, count: int, cells: Array, room: int = 0) -> Array:
        self._expect("cell")
        return self._inside(count).take(self._inner, cells, room)

    def at_points(self, count: int, labels: Array) -> Array:
        self._expect("point")
        return self._inside(count).take(self._inner, labels)

    def inner_values(self, count: int) -> Values:
        """In its cells or at its points."""
        return self._inside(count).values(self._inner)

    def in_cells(self) -> Values:
        """As stored, for where the number of cells is not known."""
        self._expect("cell")
        return self._inside(None).values(self._inner)

    def stored_on(self, patch: Patch, time: float, may_rotate: bool) -> Values | None:
        """None where the values depend on the cells' or on the mesh."""
        if not self._has_condition(patch):
            return None
        condition = self._condition(patch)
        if key := stored_key(condition, time):
            return self._on(patch).values(condition[key])
        is_zero = condition.word("type") == "noSlip" and not may_rotate
        return np.zeros((1, self.width)) if is_zero else None

    def beside_jump(self, near: Patch, far: Patch, time: float) -> Array | None:
        """If it has a jump between these cyclic halves, values on each that differ by it."""
        halves = [(patch, self.entry(patch)) for patch in (near, far)]
        if not all(isinstance(entries, Dictionary) for _, entries in halves):
            return None
        kind, faces = halves[0][1].word("type"), np.arange(near.size)
        if kind in ("cyclic", "cyclicSlip") or near.size != far.size:
            return None
        if all("value" in entries for _, entries in halves):
            return np.array([self._on(p).take(each["value"], faces) for p, each in halves], float)
        # From version 12, openfoam.org writes only the jump, mostly from the first half onward.
        is_own = kind == "prghCyclicPressure"  # each half has what it adds to the other's cells
        patch, entries = halves[0 if is_own or near.start < far.start else 1]
        if "jump" in entries:
            jump = self._on(patch).take(entries["jump"], faces)
        elif kind != "uniformJump":
            return None
        else:
            try:
                jump = value_at(entries, "jumpTable", time, self.width).repeat(near.size, axis=0)
            except NotWorkedOut as error:
                remark(
                    f"{self._file.case}: the jump of '{self._file.path.name}' at '{patch.name}' "
                    f"cannot be worked out, since {error}. Smooth pictures and gradients blur it."
                )
                return None
        return np.array([-jump if patch is near and not is_own else jump, 0 * jump], float)

    def check(self, count: int, patches: tuple[Patch, ...], time: float) -> None:
        """Raises what reading all of it would, without loading the mesh."""
        self.inner_values(count)
        none = np.empty((0, self.width))
        for patch in filter(self._has_condition, patches):
            numbers, normals = np.empty(0, np.int64), np.empty((0, 3))
            self._on_faces(Faces(patch, numbers, none, normals, self._on(patch), NoMesh(time)))

    def is_zero_inside(self) -> bool:
        values = self._inside(None).values(self._inner)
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

    def _has_condition(self, patch: Patch) -> bool:
        has_patches = self.association == "cell" and self._patches is not None
        return has_patches and patch.kind == "boundary" and patch.size > 0

    def _inside(self, count: int | None) -> Expected:
        return Expected(self._place, self.width, count, f"{self.association}s")

    def _on(self, patch: Patch) -> Expected:
        return Expected(self._place, self.width, patch.size, f"faces on '{patch.name}'")

    def _on_faces(self, faces: Faces) -> Array:
        condition = self._condition(faces.patch)
        try:
            return values_on(condition, faces)
        except NotWorkedOut as error:
            is_still = condition.word("type") == "noSlip"
            # The case is named, and not the file, so that all steps and ranks make one note.
            remark(
                f"{self._file.case}: the values of '{self._file.path.name}' on patch "
                f"'{faces.patch.name}' cannot be worked out, since {error}. "
                + ("It is drawn at rest." if is_still else "It shows its cells' values.")
            )
            return np.zeros_like(faces.inside) if is_still else faces.inside

    def entry(self, patch: Patch) -> Any:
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
        return found

    def _condition(self, patch: Patch) -> Dictionary:
        if isinstance(found := self.entry(patch), Dictionary):
            return found
        for group in patch.groups:
            if group in SYMMETRIES:  # such a patch admits no other condition
                return Dictionary.of_type(group)
        if unknown := first_unknown(found):
            raise self._on(patch).unknown(unknown)
        remark(f"{self._place} has no entry for patch '{patch.name}': it shows its cells' values.")
        return Dictionary.of_type("zeroGradient")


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
