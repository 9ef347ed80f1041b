"""As much of a CSV table as a page can show, however large its file is."""

import csv
import io
import math
import re
from pathlib import Path
from typing import NamedTuple

_MOST_ROWS, _END_ROWS, _MOST_COLUMNS = 60, 12, 24
_MOST_BYTES = 2**17  # read from each end
_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")  # it keeps a spreadsheet from running a name


class Excerpt(NamedTuple):
    header: list[str]
    first: list[list[str]]
    last: list[list[str]]  # empty if no row is left out
    columns: int  # that the file has


def excerpt(file: Path) -> Excerpt | None:
    """None if it cannot be read. A long table gives both ends, as a run converges in its last."""
    try:
        with file.open("rb") as stream:
            head, size = stream.read(_MOST_BYTES), stream.seek(0, io.SEEK_END)
            stream.seek(max(size - _MOST_BYTES, 0))
            tail = stream.read(_MOST_BYTES)
        is_whole = size <= _MOST_BYTES
        header, *rows = _rows(head if is_whole else head.rpartition(b"\n")[0])
        ending = rows if is_whole else _rows(tail.partition(b"\n")[2])
    except (OSError, ValueError, csv.Error):
        return None

    def shown(part: list[list[str]]) -> list[list[str]]:
        return [list(map(_cell, header[:_MOST_COLUMNS], row)) for row in part]

    names = [_GUARD.sub("", name) for name in header[:_MOST_COLUMNS]]
    if is_whole and len(rows) <= _MOST_ROWS:
        return Excerpt(names, shown(rows), [], len(header))
    return Excerpt(names, shown(rows[:_END_ROWS]), shown(ending[-_END_ROWS:]), len(header))


def _rows(data: bytes) -> list[list[str]]:
    text = io.StringIO(data.decode("utf-8-sig", errors="replace"), newline="")
    return [row for row in csv.reader(text) if row]


def _cell(column: str, text: str) -> str:
    """Six digits are enough to read, but times need more to be told apart."""
    try:
        number = math.nan if column == "case" else float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        return _GUARD.sub("", text)
    return f"{number:.9g}" if column == "time" else f"{number:.6g}"
