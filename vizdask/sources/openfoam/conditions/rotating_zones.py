"""Multiple reference frames (MRF). A `noSlip` wall turns with its zone, and stores no values."""

import math
import re
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError
from vizdask.mesh.piece import Patch
from vizdask.sources.openfoam.conditions.time_functions import NotWorkedOut, value_at
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam, open_head
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.scopes import Dictionary, first_unknown, fits

_OFF = ("no", "off", "false", "0", "n", "f", "none")
_NEW_FOUNDATION = re.compile(rb"openfoam\.org.{0,80}?Version:\s+(dev|1[1-9]|[2-9]\d)\b", re.DOTALL)


@dataclass(frozen=True)
class RotatingZone:
    cell_zone: str | None  # None for all cells
    origin: Array
    omega: Array  # a vector, in rad/s


def turns_no_slip_walls(field: File) -> bool:
    """From version 11 on, openfoam.org turns only `MRFnoSlip` walls, which store their values."""
    with open_head(field) as parser:
        return _NEW_FOUNDATION.search(parser.content.read(0, 1024)) is None


def zones_turning(patch: Patch, properties: File, time: float) -> list[RotatingZone]:
    try:
        with open_foam(properties) as parser, EntryReader(parser, properties.case) as reader:
            entries = reader.read()
    except InputError as error:
        raise NotWorkedOut(f"{properties.path} cannot be read") from error
    if entries.gap:
        raise NotWorkedOut(f"in {properties.path}, {entries.gap.reason}")
    zones = [zone for zone in entries.values() if isinstance(zone, Dictionary)]
    return [_zone(zone, time) for zone in zones if _turns(zone, patch)]


def in_zone(file: File, name: str, cells: Array) -> Array:
    """For each of these cells, whether the cell zone of this name has it."""
    found, is_known = np.zeros(len(cells), bool), False
    try:
        with open_foam(file) as parser, EntryReader(parser, file.case) as reader:
            if parser.token() != "(" and parser.token() != "(":
                raise parser.damaged("expected a list of zones")
            while (zone_name := parser.token()) != ")" and parser.token() == "{":
                zone = reader.read("}")
                if zone_name.strip('"') != name:
                    continue
                labels, is_known = zone["cellLabels"][-1], True
                is_listed = isinstance(labels, NumberList)
                for block in labels.blocks() if is_listed else [np.array(labels, np.int64)]:
                    found |= np.isin(cells, block)
    except (InputError, LookupError, ValueError, TypeError) as error:
        raise NotWorkedOut(f"{file.path} cannot be read") from error
    if not is_known:
        raise NotWorkedOut(f"{file.path} lacks the rotating zone '{name}'")
    return found


def _turns(zone: Dictionary, patch: Patch) -> bool:
    if zone.word("active") in _OFF:
        return False
    listed = zone.get("nonRotatingPatches", [[]])
    if first_unknown(listed) or not isinstance(listed, list) or not listed:
        raise NotWorkedOut("the nonRotatingPatches of its MRF zone are not plain names")
    keys = [key for key in listed[-1] if isinstance(key, str)]
    return not any(fits(key, name) for key in keys for name in (patch.name, *patch.groups))


def _zone(zone: Dictionary, time: float) -> RotatingZone:
    try:
        origin, axis = (value_at(zone, key, time, 3)[0] for key in ("origin", "axis"))
        is_rpm = "omega" not in zone
        speed = value_at(zone, "rpm" if is_rpm else "omega", time)[0, 0]
    except NotWorkedOut as error:
        raise NotWorkedOut(f"it may lie in an MRF zone, and {error}") from None
    is_all = zone.word("selectionMode") == "all" and "cellZone" not in zone
    if not (is_all or zone.word("cellZone")) or not axis.any():
        raise NotWorkedOut("it may lie in an MRF zone that has no cellZone or no axis")
    omega = speed * (math.pi / 30 if is_rpm else 1) * axis / np.linalg.norm(axis)
    return RotatingZone(None if is_all else zone.word("cellZone"), origin, omega)
