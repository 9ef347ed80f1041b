"""CSV files and their kin, as people, spreadsheets and solvers save them."""

import csv
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place, suggest
from vizdask.sources.tables.layout import Layout, is_comment, is_text, names_in, split
from vizdask.sources.tables.text import is_number, number, opened

_SUMMARY = re.compile(r"\s*(totals?|sum|mean|average)\b", re.I)


def column_names(path: Path) -> list[str]:
    """From the head of the file alone. Without a header they are "1", "2" and so on."""
    layout = Layout.of(path)
    return [
        name for i, name in enumerate(layout.names) if i in layout.numeric or name != str(i + 1)
    ]


def read_columns(path: Path, names: Sequence[str]) -> Array:
    """A row for each of the file's, with NaN for an empty cell."""
    layout = Layout.of(path)
    for name in names:
        if name not in layout.names:
            raise Place(path).error(
                f"It has no column '{name}'. {suggest(name, column_names(path))}"
            )
    return read_rows(path, layout, names, is_growing=False)


def read_rows(path: Path, layout: Layout, names: Sequence[str], is_growing: bool) -> Array:
    """NaN where a header lacks a name. `is_growing` if the last line may be unfinished."""
    values = array("d")
    with opened(path) as file:
        lines = _without_cut_cell(file, layout.delimiter) if is_growing else file
        try:
            for row in _rows(path, split(lines, layout.delimiter), layout, names):
                values.extend(row)
        except csv.Error as error:
            raise Place(path).error(f"It is not a CSV file: {error}.") from None
    return np.frombuffer(values).reshape(-1, len(names))


def _without_cut_cell(file: TextIO, delimiter: str) -> Iterator[str]:
    """Only the end of its line shows that a solver has written the whole of a number."""
    for line in file:
        if line[-1] == "\n":
            yield line
        else:
            if delimiter != " " and '"' not in line:
                yield line[: line.rfind(delimiter) + 1]
            return  # what the solver adds from now on is the rest of that line


def _rows(
    path: Path, rows: Iterator[list[str]], layout: Layout, names: Sequence[str]
) -> Iterator[list[float]]:
    header, key = layout.names, layout.numeric[0]
    wanted = [header.index(name) if name in header else None for name in names]
    convert = {".": float, ",": _with_comma}.get(layout.mark)
    note: Place | None = None
    skipped = len(layout.preamble)
    for line, row in enumerate(islice(rows, skipped, None), skipped + 1):
        if convert and len(row) == len(header) and not note:
            try:
                convert(row[key])
                yield [math.nan if i is None else convert(row[i]) for i in wanted]
                continue
            except (ValueError, IndexError):
                pass
        has_numbers = any(map(is_number, row))
        if (
            not has_numbers
            and layout.has_header
            and {*names_in(row)} & {*names} - {*map(str, range(len(row) + 1))}
        ):
            header, note = names_in(row), None
            wanted = [header.index(name) if name in header else None for name in names]
        elif (
            not "".join(row).strip()
            or row in layout.preamble
            or (is_comment(row) and (key == 0 or not has_numbers))
        ):
            continue
        elif _SUMMARY.match(row[0]) if has_numbers and key == 0 else _is_note(row, layout):
            note = note or Place(path, line)
        elif note:
            raise note.error("There is text between rows of numbers. Keep one table in the file.")
        else:
            spaced = layout.delimiter == " "
            if any(map(is_number, row[len(header) :])) or (spaced and len(row) < len(header)):
                raise Place(path, line).error(
                    f"The row '{layout.delimiter.join(row)[:60]}' has {len(row)} cells for "
                    f"{len(header)} columns. Give each column one name and one cell."
                )
            cells = dict(enumerate(row))
            number(cells.get(key, ""), ".", path, line)  # or the row is something else than data
            yield [
                math.nan if i is None else number(cells.get(i, ""), layout.mark, path, line)
                for i in wanted
            ]


def _is_note(row: list[str], layout: Layout) -> bool:
    """Text in place of numbers, as in a footnote."""
    first = next(cell.strip() for cell in row if cell.strip())
    if layout.delimiter == " " and len(row) != len(layout.names):
        return first[0].isalpha()
    return (
        not any(map(is_number, row))
        and not first[0].isdigit()
        and any(is_text(row[i]) for i in layout.numeric if i < len(row))
    )


def _with_comma(cell: str) -> float:
    """Fails on a point, which may separate thousands."""
    return float(cell.replace(".", "?").replace(",", "."))
