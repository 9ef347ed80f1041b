"""CSV files and their kin, as people, spreadsheets and solvers save them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place, suggest
from vizdask.sources.tables.layout import Layout, is_comment, is_text, names_in, split
from vizdask.sources.tables.text import check_size, is_number, number, opened

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):? *", re.I)


def column_names(path: Path) -> list[str]:
    """From the head of the file alone. Without a header they are "1", "2" and so on."""
    layout = Layout.of(path)
    check_size([path])
    return [
        name for i, name in enumerate(layout.names) if i in layout.numeric or name != str(i + 1)
    ]


def read_columns(path: Path, names: Sequence[str]) -> Array:
    """A row for each of the file's, with NaN for an empty cell."""
    layout = Layout.of(path)
    check_size([path])
    for name in names:
        if name not in layout.names:
            raise Place(path).error(
                f"It has no column '{name}'. {suggest(name, column_names(path))}"
            )
    with opened(path) as file:
        return read_rows(path, file, layout, names)


def read_rows(path: Path, lines: Iterable[str], layout: Layout, names: Sequence[str]) -> Array:
    """NaN where a header lacks a name."""
    rows = _rows(path, split(lines, layout.delimiter), layout, names)
    try:
        return np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, len(names))
    except csv.Error as error:
        raise Place(path).error(f"It is not a CSV file: {error}.") from None


def _rows(
    path: Path, rows: Iterator[list[str]], layout: Layout, names: Sequence[str]
) -> Iterator[list[float]]:
    width, wanted = len(layout.names), _positions(layout.names, names)
    quick = {".": float, ",": _with_comma}.get(layout.mark, _without_mark)
    note: Place | None = None
    skipped = len(layout.preamble)
    for line, row in enumerate(islice(rows, skipped, None), skipped + 1):
        try:
            quick(row[layout.key])
            is_plain = len(row) == width or (len(row) > width and not any(row[width:]))
        except (ValueError, IndexError):
            is_plain = False
        if not is_plain or (layout.key and _SUMMARY.fullmatch(row[0])):
            if row and "\n" in row[-1] and len(row) < width:
                raise Place(path, line).error("A quotation mark is not closed. Close or remove it.")
            if _is_header(row, layout, names):
                width, wanted, note = len(row), _positions(names_in(row), names), None
                continue
            if _is_filler(row, layout):
                continue
            if _is_note(row, layout, width):
                note = note or Place(path, line)
                continue
            _check(row, layout, width, Place(path, line))
            row += [""] * (width - len(row))
        if note:
            raise note.error("There is text between rows of numbers. Keep one table in the file.")
        try:
            yield [math.nan if i is None else quick(row[i]) for i in wanted]
        except ValueError:
            yield [number("" if i is None else row[i], layout.mark, path, line) for i in wanted]


def _positions(header: list[str], names: Sequence[str]) -> list[int | None]:
    return [header.index(name) if name in header else None for name in names]


def _is_header(row: list[str], layout: Layout, names: Sequence[str]) -> bool:
    """As a solver writes it again when it restarts, perhaps with other columns."""
    if not layout.has_header or any(map(is_number, row)):
        return False
    return any(name in names and not name.isdigit() for name in names_in(row))


def _is_filler(row: list[str], layout: Layout) -> bool:
    if is_comment(row) or (row and re.fullmatch(r"#\d+", row[0])):  # unless # begins a label
        return layout.key == 0 or not any(map(is_number, row))
    return not "".join(row).strip() or row in layout.preamble


def _is_note(row: list[str], layout: Layout, width: int) -> bool:
    """A footnote or a row of totals, which may follow the table."""
    first = next(cell.strip() for cell in row if cell.strip())
    if _SUMMARY.fullmatch(first):
        return True
    if layout.delimiter == " " and len(row) != width:
        return first[0].isalpha()
    return (
        is_text(first)
        and not first[0].isdigit()
        and not any(map(is_number, row))
        and (layout.key == 0 or len(row) < width or any(map(is_text, row[layout.key :][:1])))
    )


def _check(row: list[str], layout: Layout, width: int, place: Place) -> None:
    """Between spaces, nothing tells which cell of a short row is the empty one."""
    if any(map(is_number, row[width:])) or (layout.delimiter == " " and len(row) < width):
        raise place.error(
            f"The row '{layout.delimiter.join(row)[:60]}' has {len(row)} cells for {width} "
            "columns. Give each column one name and one cell."
        )
    for cell in row[layout.key :][:1]:  # text here shows that the row is not data
        number(cell, ".", place.path, place.line)


def _without_mark(cell: str) -> float:
    return float(cell.replace(".", "?"))


def _with_comma(cell: str) -> float:
    """Fails on a point, which may separate thousands."""
    return float(cell.replace(".", "?").replace(",", "."))
