"""A history's last line, which has no end if a solver is writing it, or a spreadsheet saved it."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from vizdask.sources.remarks import remark
from vizdask.sources.tables.layout import split

_BLOCK_BYTES = 4096  # a full buffer or a full disk cuts a file at a multiple of this
_ROWS_COMPARED = 20
_EXPONENT = re.compile(r"(?<=[\d.])[ed][-+]?\d*(?=[\s)]*$)", re.I)


def lacks_line_end(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read(1) not in b"\r\n"
    return False


def sound_lines(path: Path, file: TextIO, delimiter: str, is_growing: bool) -> Iterator[str]:
    """Its lines, without a last number that may be half written."""
    above = deque[str](maxlen=_ROWS_COMPARED)
    for line in file:
        if line[-1] == "\n":
            if line[0] not in "#\n":
                above.append(line)
            yield line
            continue
        if not is_growing and file.buffer.tell() % _BLOCK_BYTES and _fits(line, above, delimiter):
            yield line + "\n"
            return
        if not is_growing and re.match(r'[\s"]*[-+.]?\d', line):
            remark(
                f"{path}: its last line seems cut short, so its end is left out. "
                "If it is whole, add a line break after it."
            )
        if delimiter != " " and '"' not in line:
            yield line[: line.rfind(delimiter) + 1]
        return  # what the solver adds from now on is the rest of that line


def _fits(line: str, above: Sequence[str], delimiter: str) -> bool:
    """Whether it has all that each of the rows above it has."""

    def shape(text: str) -> tuple[int, int, int]:
        cells = len(text.split()) if delimiter == " " else len(next(split([text], delimiter)))
        return cells, text.count(")"), len("".join(_EXPONENT.findall(text)))

    if not above or line.count('"') % 2 or re.search(r"[\d.][ed][-+]?$", line, re.I):
        return False
    least = map(min, zip(*map(shape, above), strict=True))
    return all(own >= usual for own, usual in zip(shape(line), least, strict=True))
