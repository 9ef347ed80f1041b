"""A table's file as lines, and its cells as numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from vizdask.errors import Place

_MOST_BYTES = 500_000_000
_HEAD_ROWS = 200
_HEAD_CHARACTERS = 4_000_000

_MISSING = re.compile(r"|[-–—]+|n[/.]?a\.?|[-+]?nan|null|none|#n/?[av]|#[a-z/0]+[!?]", re.I)
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*|,\d+)?|[.,]\d+)(?:e[-+]?\d+)?|inf)", re.I | re.A)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = str.maketrans("−–Dd", "--ee")  # typeset minus signs, and Fortran's exponents


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise Place(path).error("Workbooks are not read. Save the sheet as CSV.")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield file
    except OSError as error:
        raise Place(path).error(f"It cannot be read: {error.strerror}.") from None


def check_size(files: Sequence[Path]) -> None:
    size = sum(path.stat().st_size for path in files if path.exists())
    if size > _MOST_BYTES:
        raise Place(files[-1]).error(
            f"The table has {size / 1e6:,.0f} MB, and at most {_MOST_BYTES / 1e6:,.0f} MB "
            "are read. Keep fewer rows or columns."
        )


def head(path: Path) -> list[str]:
    """The first lines. Comments do not count as rows, since each probe has one."""
    lines, rows, room = [], 0, _HEAD_CHARACTERS
    with opened(path) as file:
        while rows < _HEAD_ROWS and (line := file.readline(room)):
            lines.append(line)
            rows += not line.startswith("#")
            room -= len(line)
    return lines


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell.strip()))


def is_number(cell: str) -> bool:
    cell = _plain(cell)
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def decimal_mark(cell: str) -> str:
    """The decimal mark that a cell proves, if any. 1,234 proves none."""
    cell = _plain(cell)
    if not is_number(cell) or _AMBIGUOUS.fullmatch(cell):
        return ""
    if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] in ".,":
        return "," if grouped[1] == "." else "."
    return next((mark for mark in ".," if mark in cell), "")


def number(cell: str, mark: str, path: Path, line: int | None) -> float:
    """`mark` is the file's decimal mark, or empty if that is not known."""
    if is_missing(cell):
        return math.nan
    text = _plain(cell)
    if not is_number(text):
        raise Place(path, line).error(
            f"'{cell.strip()[:40]}' is not a number. Write a plain number, or leave the cell empty."
        )
    ambiguous = _AMBIGUOUS.fullmatch(text)
    if ambiguous and not mark:
        whole, decimal = text.replace(ambiguous[1], ""), text.replace(",", ".")
        raise Place(path, line).error(
            f"'{text}' may mean {whole} or {decimal}. Save the file without thousands separators, "
            "and with more or fewer than three decimals."
        )
    if (grouped := _GROUPED.fullmatch(text)) and not (ambiguous and ambiguous[1] == mark):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", "."))


def _plain(cell: str) -> str:
    return cell.strip().removeprefix("'").translate(_SPELLINGS)
