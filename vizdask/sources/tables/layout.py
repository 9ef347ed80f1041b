"""Finds the delimiter, the header and the decimal mark of a CSV file, from its head."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vizdask.errors import Place
from vizdask.sources.tables.text import decimal_mark, head, is_missing, is_number

_DELIMITERS = "\t;|, "
# Between spaces, a unit in brackets belongs to the name before it.
_WORD = re.compile(r'"[^"]*"|[^\s"]+(?: [\[(][^\s\d"][^\s"]*[\])])?')
_SYMBOL = (
    r"(?:[kcmµμM]?(?:m|s|g|N|Nm|Pa|W|J|Hz|bar)|K|°[CF]?|deg|rad|rpm|sec|psi|ft|in)\^?-?[\d²³]?"
)
_UNIT = re.compile(rf"\[.*\]|\(.*\)|[-–%]|units?|(?:1/)?{_SYMBOL}(?:[/*·. ]{_SYMBOL})*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: str  # the decimal mark, or empty if the head does not tell
    names: list[str]
    has_header: bool
    key: int  # the first column of numbers
    numeric: set[int]  # the columns that hold any
    preamble: list[list[str]]  # the rows above the numbers

    @classmethod
    def of(cls, path: Path, is_growing: bool = False) -> "Layout":
        """`is_growing` if a solver may be in the middle of the last line."""
        lines = head(path)
        if lines and "\0" in lines[0]:
            raise Place(path).error("It is not UTF-8 text. Save it as CSV (UTF-8).")
        lines = [line for line in lines if line.endswith("\n") or not is_growing]
        delimiter = _delimiter(lines)
        try:
            rows = list(split(lines, delimiter))
        except csv.Error as error:
            raise Place(path).error(f"It is not a CSV file: {error}.") from None
        data = [row for row in rows if _has_numbers(row)]
        numeric = _numeric_columns(data[len(data) // 2 :])  # titles may hold numbers too
        if not numeric:
            raise Place(path).not_yet("It has no rows of numbers.")
        width = Counter(map(len, reversed(data))).most_common(1)[0][0]
        header, start = _header_and_start(rows, numeric, width if delimiter == " " else None)
        body = [row for row in rows[start:] if _has_numbers(row)]
        numbers = [(i, cell) for row in body for i, cell in enumerate(row) if is_number(cell)]
        mark = _mark([cell for _, cell in numbers], delimiter)
        names = names_in(header or [""] * max(map(len, body), default=0))
        filled = {i for i, _ in numbers}
        return cls(delimiter, mark, names, bool(header), numeric[0], filled, rows[:start])


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        return map(_words, lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def is_comment(row: list[str]) -> bool:
    """#1 is a label, and #N/A an empty cell."""
    return bool(row and re.match(r"#(?!\d+$)|%|//", row[0])) and not is_missing(row[0])


def is_text(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def names_in(header: list[str]) -> list[str]:
    """A column without a name takes its number, and a name that comes again takes a count."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()).strip('"')
        name = name[1:].removesuffix("'") if re.fullmatch(r"'\w.*'", name) else name.lstrip("'")
        name = name or str(position)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _has_numbers(row: list[str]) -> bool:
    return any(map(is_number, row)) and not is_comment(row)


def _words(line: str) -> list[str]:
    if line.startswith('("'):  # the header of Fluent's report files
        line = line.strip()[1:-1]
    if '"' in line or "[" in line or "(" in line:
        return [word.strip('"') for word in _WORD.findall(line)]
    return line.split()


def _delimiter(lines: list[str]) -> str:
    """Each line votes for the delimiter that leaves most of its digits in numbers."""
    if lines and (stated := re.match(r'"?sep=([^"\n])', lines[0], re.I)):
        return stated[1]
    votes = Counter({",": 0})
    for line in lines:
        digits = {}
        for delimiter in _DELIMITERS:
            cells = next(split([line[:2000]], delimiter))
            if len(cells) > 1 and not is_comment(cells):
                digits[delimiter] = sum(sum(map(str.isdigit, c)) for c in cells if is_number(c))
        if digits:
            best = max(digits, key=digits.__getitem__)
            votes[best] += digits[best]
    return votes.most_common(1)[0][0]


def _mark(numbers: list[str], delimiter: str) -> str:
    proven = {decimal_mark(cell) for cell in numbers} - {""}
    unproven = {m for cell in numbers if not decimal_mark(cell) for m in ".," if m in cell}
    usual = "," if delimiter == ";" else "."
    if unproven - {usual} and not proven:
        return ""
    marks = proven | (unproven & {usual}) or {usual}
    return marks.pop() if len(marks) == 1 else ""


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    numbers = Counter(i for row in rows for i, cell in enumerate(row) if is_number(cell))
    texts = Counter(i for row in rows for i, cell in enumerate(row) if is_text(cell))
    return sorted(i for i in numbers if numbers[i] >= texts[i])


def _header_and_start(
    rows: list[list[str]], numeric: list[int], width: int | None
) -> tuple[list[str], int]:
    """The header, if any, and the first row of data. `width` is what a header must have."""
    cells = [[row[i].strip() if i < len(row) else "" for i in numeric] for row in rows]
    counts = [
        0 if is_comment(row) else sum(map(is_number, chosen))
        for row, chosen in zip(rows, cells, strict=True)
    ]
    enough = min(2, max(counts))
    first = next((i for i, n in enumerate(counts) if n >= enough and not is_text(cells[i][0])), 0)
    best, header, below = (False, False, 0), [], 0
    for index, row in enumerate(rows[:first]):
        if is_comment(row):
            bare = row[0].lstrip("#%/ ")
            row = [bare, *row[1:]] if bare or not width else row[1:]
        if width and row and row[0].upper().startswith("VARIABLES"):  # Tecplot's
            row = [cell for cell in row[1:] if cell not in ("=", ",")]
        is_title = len(numeric) > 1 and not any(cell.strip() for cell in row[1:])
        named = sum(is_text(row[i]) for i in numeric if i < len(row))
        rank = (not _is_units(row), not is_comment(rows[index]), named)
        if named and not is_title and width in (None, len(row)) and rank >= best:
            best, header, below = rank, row, index + 1
    # A faulty first row is still data, so that it is refused and not passed over.
    start = next((i for i in range(below, first) if counts[i] and not _is_units(rows[i])), first)
    return header, start if header or width is None else first


def _is_units(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    if any(is_number(cell) and cell != "1" for cell in cells):
        return False
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)
