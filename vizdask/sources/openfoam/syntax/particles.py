"""The list of particles in a cloud's `positions` or `coordinates`."""

import re
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.openfoam.syntax.lists import text_numbers
from vizdask.sources.openfoam.syntax.parser import Parser

_GAP = re.compile(rb"\s*")
_END = re.compile(rb"\s*\)(?:\s++|//[^\n]*+)*+\Z")


class Records(NamedTuple):
    coordinates: Array  # x, y and z; or four barycentric ones
    labels: Array  # with those: the cell, the face and the point of its tetrahedron


def read_records(parser: Parser) -> Records:
    if not parser.peek() or not (count := parser.length()):
        return Records(np.empty((0, 3)), np.empty((0, 0), int))
    if parser.token() != "(":
        raise parser.damaged("expected a list of particles")
    found = _binary(parser, count) if parser.binary else _text(parser, count)
    if found is None:
        raise parser.damaged(f"a list of {count:,} particles is cut short")
    return found


def _text(parser: Parser, count: int) -> Records | None:
    data, start = parser.content.data, parser.position
    end = data.rfind(b")", start, parser.end)
    width = len(text_numbers(parser.content, start, data.find(b")", start, end + 1), whole=False))
    numbers = text_numbers(parser.content, start, max(end, start), whole=False)
    if end < 0 or width not in (3, 4) or len(numbers) % count:
        return None
    rows = numbers.reshape(count, -1)
    labels = rows[:, width : width + 3 * (width == 4)]
    if rows.shape[1] < (4 if width == 3 else 7) or not (np.abs(labels) < 2**31).all():
        return None
    return Records(rows[:, :width].copy(), labels.astype(int))


def _binary(parser: Parser, count: int) -> Records | None:
    """Each stands in brackets. Only its size tells which version of OpenFOAM wrote it."""
    arch, data = parser.header.get("arch", ""), parser.content.data
    order, gap = ">" if "MSB" in arch else "<", _GAP.match(data, parser.position, parser.end)
    real, start = np.dtype(f"{order}f{4 if 'scalar=32' in arch else 8}"), gap.end() if gap else 0
    for label in [np.dtype(f"{order}i{n}") for n in (4, 8) if f"label={96 - 8 * n}" not in arch]:
        for width, labels, more in ((3, 1, 0), (4, 3, 0), (3, 2, 1)):
            fields = [("open", "S1"), ("x", real, width), ("labels", label, (labels,))]
            record = np.dtype([*fields, ("more", real, (more,)), ("close", "S2")])
            if (end := start + count * record.itemsize) > parser.end or not _END.match(
                data, end, parser.end
            ):
                continue
            rows = np.frombuffer(data[start:end], record)
            if (rows["open"] == b"(").all() and (rows["close"] == b")\n").all():
                with np.errstate(invalid="ignore"):  # a signalling NaN
                    return Records(rows["x"].astype(float), rows["labels"].astype(int))
    return None
