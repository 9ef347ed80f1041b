"""A field file: values in cells and on patches."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from vizdask.arrays import Array
from vizdask.cases.foam.lists import Numbers
from vizdask.cases.foam.parser import Dictionary, Parser, open_foam
from vizdask.cases.model import FieldInfo, Patch, Probe
from vizdask.errors import InputError, Place

_COMPONENTS = {"Scalar": 1, "Vector": 3, "SphericalTensor": 1, "SymmTensor": 6, "Tensor": 9}
_DIRECTIVE = re.compile(rb"#(include|sinclude|calc|eval|codeStream)")
_TANGENTIAL = ("slip", "symmetry", "symmetryPlane")
_BASE_UNITS = ("kg", "m", "s", "K", "mol", "A", "cd")
_NAMED_UNITS = {"kg/(m·s²)": "Pa", "kg/(m·s)": "Pa·s", "kg/s³": "W/m²"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def read_info(path: Path) -> FieldInfo:
    with open_foam(path) as parser:
        components = _components(parser)
        dimensions = parser.dictionary(until="dimensions").get("dimensions")
    return FieldInfo(components, _units(dimensions))


def has_directives(path: Path) -> bool:
    """Files that people write are small, so only the start is looked at."""
    try:
        with path.open("rb") as file:
            return _DIRECTIVE.search(file.read(2**16)) is not None
    except OSError:
        return False


def read_values(path: Path, probe: Probe) -> Array:
    with open_foam(path) as parser:
        field = _FieldFile(parser)
        cells = field.values(field.entries["internalField"], probe.cell_count, probe.cells, "cells")
        faces = cells[probe.owners]
        for patch in probe.patches:
            if patch.kind != "boundary":
                continue
            low, high = probe.faces.searchsorted([patch.start, patch.start + patch.size])
            if high > low:
                rows = probe.faces[low:high] - patch.start
                faces[low:high] = field.on(patch, rows, faces[low:high], probe.normals[low:high])
        return np.concatenate([cells, faces])


class _FieldFile:
    def __init__(self, parser: Parser) -> None:
        self.place = Place(parser.source.path)
        self.width = _components(parser)
        # The whole file is parsed, so that one cut short is noticed whatever is taken from it.
        self.entries = parser.dictionary()
        if "internalField" not in self.entries:
            raise parser.damaged("it has no internalField")
        if not isinstance(self.entries.get("boundaryField"), dict):
            raise parser.damaged("it has no boundaryField")

    def on(self, patch: Patch, rows: Array, inside: Array, normals: Array) -> Array:
        """Values on some of a patch's faces, given those in the cells behind them."""
        condition = self._condition(patch)
        kind = "".join(map(str, condition.get("type", [])))
        stored = condition.get("value", condition.get("uniformValue"))
        if kind == "noSlip":
            return np.zeros_like(inside)
        if stored is not None and kind != "zeroGradient":
            return self.values(stored, patch.size, rows, f"faces on '{patch.name}'")
        if kind in _TANGENTIAL and self.width == 3:
            return inside - normals * (inside * normals).sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
        if kind in ("fixedValue", "calculated", ""):
            raise self.place.error(f"patch '{patch.name}' has no value. Restore the file.")
        return inside

    def values(self, entry: Any, count: int, rows: Array, what: str) -> Array:
        match self._expanded(entry):
            case ["nonuniform", Numbers() as numbers]:
                if (numbers.count, numbers.width) != (count, self.width):
                    raise self.place.error(
                        f"it has {numbers.count:,} values for {count:,} {what}. It belongs to "
                        "another mesh: leave its step out of 'times'."
                    )
                return numbers.take(rows)
            case ["uniform" | "constant", value] | [value]:
                try:
                    row = np.array(value, np.float32).reshape(1, self.width)
                except (TypeError, ValueError):
                    raise self._unreadable(what) from None
                return row.repeat(len(rows), axis=0)
        raise self._unreadable(what)

    def _unreadable(self, what: str) -> InputError:
        return self.place.error(
            f"the value for the {what} is not written as plain numbers; #include, #calc and code "
            "are not evaluated. Leave this step out of 'times'."
        )

    def _expanded(self, entry: Any, depth: int = 0) -> Any:
        """The entry with `$name` replaced by that top-level entry."""
        if not isinstance(entry, list) or depth > 4:
            return entry
        expanded = []
        for item in entry[:16]:
            name = item.strip("${}:/!") if isinstance(item, str) and item[0] == "$" else ""
            if isinstance(self.entries.get(name), list):
                expanded += self._expanded(self.entries[name], depth + 1)
            else:
                expanded.append(self._expanded(item, depth + 1))
        return expanded

    def _condition(self, patch: Patch) -> Dictionary:
        """As OpenFOAM looks it up: by name, then by group, then by the last pattern that fits."""
        entries = {k: v for k, v in self.entries["boundaryField"].items() if isinstance(v, dict)}
        latest_first = list(reversed(entries))
        keys = [key for key in latest_first if key == patch.name]
        keys += [key for key in latest_first if key in patch.groups]
        keys += [key for key in latest_first if key[0] == '"' and _fits(key[1:-1], patch.name)]
        if keys:
            return entries[keys[0]]
        for group in patch.groups:
            if group in _TANGENTIAL:  # such entries often come from an #includeEtc
                return {"type": [group]}
        raise self.place.error(
            f"its boundaryField has no entry for patch '{patch.name}' (#include is not followed). "
            "Leave this step out of 'times'."
        )


def _fits(pattern: str, name: str) -> bool:
    try:
        return re.fullmatch(pattern, name) is not None
    except re.error:
        return False


def _components(parser: Parser) -> int:
    name = parser.header.get("class", "")
    match = re.fullmatch(r"vol(\w+)Field", name)
    if match is None or match[1] not in _COMPONENTS:
        raise Place(parser.source.path).error(
            f"it is a {name or 'file without a class'}. Only cell fields (vol…Field) can be drawn."
        )
    return _COMPONENTS[match[1]]


def _units(dimensions: Any) -> str:
    try:
        powers = [int(power) for power in dimensions[0]]
    except (LookupError, TypeError, ValueError):
        return ""

    def factors(sign: int) -> list[str]:
        return [
            unit + (str(abs(power)).translate(_RAISED) if abs(power) > 1 else "")
            for unit, power in zip(_BASE_UNITS, powers, strict=False)
            if power * sign > 0
        ]

    above, below = "·".join(factors(1)), factors(-1)
    if not below:
        return above
    text = f"{above or 1}/" + (below[0] if len(below) == 1 else f"({'·'.join(below)})")
    return _NAMED_UNITS.get(text, text)
