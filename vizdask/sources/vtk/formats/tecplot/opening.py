"""Opening either form of Tecplot, and finding the grid that a solution file needs."""

import re
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import InputError, Place
from vizdask.sources.vtk.file_format import mapped
from vizdask.sources.vtk.formats.tecplot.binary import BinaryFile
from vizdask.sources.vtk.formats.tecplot.header import ADVICE, Cursor
from vizdask.sources.vtk.formats.tecplot.text import TextFile, kind_of_text
from vizdask.sources.vtk.formats.tecplot.zones import TecplotFile

SUFFIXES = (".tec", ".tp", ".dat", ".plt")
_BINARY = b"#!TDV"


def open_file(path: Path) -> TecplotFile:
    return _open_file(path, stamp(path))


def is_binary(path: Path) -> bool:
    with mapped(path) as content:
        return content[:5] == _BINARY


@lru_cache(maxsize=16)
def _open_file(path: Path, version: object) -> TecplotFile:
    with mapped(path) as content:
        if content[:7] == b"#!SZPLT":
            raise Place(path).error(f"this is Tecplot's SZL, which vizdask cannot read. {ADVICE}")
        return (BinaryFile if content[:5] == _BINARY else TextFile)(path, content)


def grids_of(path: Path) -> list[Path]:
    """The files that may hold its grid: none, unless it is a solution file."""
    if _kind(path, stamp(path)) != "solution":
        return []
    grids = _grids_in(path.parent, stamp(path.parent))
    for pattern in (r"\d+", r"\d+(?=\D*$)"):  # a moving mesh has a grid for each step
        numbers = re.findall(pattern, path.stem)
        if alike := [grid for grid in grids if re.findall(pattern, grid.stem) == numbers]:
            return alike
    return list(grids)


@lru_cache(maxsize=4)
def _grids_in(folder: Path, version: object) -> tuple[Path, ...]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)
    return tuple(path for path in paths if _kind(path, stamp(path)) == "grid")


@lru_cache(maxsize=1024)
def _kind(path: Path, version: object) -> str | None:
    try:
        with mapped(path) as content:
            if content[:5] == _BINARY:
                return Cursor(path, content).kind
            is_named = re.search(rb"(?i)filetype", content[: 1 << 16])
            return kind_of_text(path, content) if is_named else "full"
    except InputError:  # reading it will say why
        return None
