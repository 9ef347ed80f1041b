"""CSV files that programs and spreadsheets read alike."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMULA = re.compile(r"\s*[=+\-@'＝＋－＠]")
_VALUE = re.compile(rf"(?=.*\d)([\d\s.,:/%$€£()+e-]|[ap]m|{_MONTH})+|true|false", re.IGNORECASE)
_UNCHANGED = re.compile(r"0|[1-9]\d{0,10}")  # a spreadsheet shows these as they are
_ROWS_AT_ONCE = 50_000


def as_text(name: str) -> str:
    """After an apostrophe, if a spreadsheet would make a formula, a number or a date of it."""
    is_changed = _FORMULA.match(name) or (_VALUE.fullmatch(name) and not _UNCHANGED.fullmatch(name))
    return f"'{name}" if is_changed else name


def write_table(
    path: Path, columns: Sequence[str], blocks: Sequence[tuple[str | None, Iterable[Array]]]
) -> None:
    """Each run of blocks may have a name, which begins its rows. NaN becomes an empty cell."""
    names = [*columns, *(name or "" for name, _ in blocks)]
    # Excel takes a file for UTF-8 only by its mark, which some programs would trip over.
    encoding = "utf-8" if "".join(names).isascii() else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(_cells(columns) + "\n")
        for name, own in blocks:
            prefix = "" if name is None else _cells([name]) + ","
            for block in own:
                for first in range(0, len(block), _ROWS_AT_ONCE):
                    lines = _numbers(block[first : first + _ROWS_AT_ONCE])
                    file.writelines(prefix + line for line in lines)


def _cells(names: Sequence[str]) -> str:
    """Where the list separator is a semicolon, that too would begin a cell."""
    line, is_risky = io.StringIO(), re.search(r"[;\t]", "".join(names))
    writer = csv.writer(line, quoting=csv.QUOTE_ALL if is_risky else csv.QUOTE_MINIMAL)
    writer.writerow(map(as_text, names))
    return line.getvalue().removesuffix("\r\n")


def _numbers(rows: Array) -> list[str]:
    pattern = ",".join(["%.12g", *["%.9g"] * (rows.shape[1] - 1)]) + "\n"
    numbers = np.where(np.isfinite(rows), rows + 0.0, np.nan).ravel().tolist()
    return (pattern * len(rows) % tuple(numbers)).replace("nan", "").splitlines(keepends=True)
