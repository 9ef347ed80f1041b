"""Which files are grids, solutions and functions, and which of them belong together."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal

from vizdask._util.files import stamp

Role = Literal["grid", "solution", "functions"]

# What follows the last dot: the usual endings, then those of CFL3D and of OVERFLOW.
PATTERN = (
    r"xyz|x|p3d|q|(?:(?<=xyz\.)|(?<=\.x\.)|(?<=q\.)|(?<=plot3dg\.))bin"
    r"|(?<=^grid\.)in|(?<=^[xq]\.)(?:save|restart|avg|\d+)"
)
_ROLES: dict[Role, str] = {
    "grid": r"(.*)\.(?:xyz|x|p3d)|(.*?)(?:[._-]?xyz|\.x|(?<=plot3d)g)\.bin|()grid\.in|x\.(\w+)",
    "solution": r"(.*)\.q|(.*?)[._-]?q\.bin|q\.(\w+)",
    "functions": r"(.*)\.(?:f|fun)|(.*?)[._-]?(?:f|fun)\.bin",
}


def role_of(name: str) -> tuple[Role, str] | None:
    """And the part of the name that it shares with its companions."""
    for role, pattern in _ROLES.items():
        found = re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL)
        if found and (role == "functions" or re.search(rf"\.({PATTERN})$", name.lower())):
            return role, found[found.lastindex or 0]
    return None


def is_numbered(name: str) -> bool:
    found = role_of(name)
    return found is not None and found[1][-1:].isdigit()


def by_role(names: Iterable[str]) -> dict[Role, dict[str, str]]:
    files: dict[Role, dict[str, str]] = {role: {} for role in _ROLES}
    for name in sorted(names):
        if found := role_of(name):
            files[found[0]][found[1]] = name
    return files


@lru_cache(maxsize=4)  # it takes a stamp only so that a changed folder is listed again
def _files_in(folder: Path, version: object) -> dict[Role, dict[str, str]]:
    try:
        return by_role(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return by_role([])


def files_of(path: Path) -> tuple[Path, Path, Path]:
    """The grid, the solution and the functions, given one of the first two. Some may not exist."""
    found = role_of(path.name)
    assert found
    (role, stem), files = found, _files_in(path.absolute().parent, stamp(path.parent))
    grids, solutions = files["grid"], files["solution"]
    if role == "grid":
        grid, solution = path.name, solutions.get(stem if path.name != "grid.in" else "save")
    else:  # numbered solutions share one grid
        heads = (stem[:end] for end in range(len(stem) + 1))
        starts = [head for head in heads if head in grids and not _splits(stem, head)]
        alike = (o for o in grids if len(grids) == 1 or _digits(o) == _digits(stem) != [])
        only = stem if starts else next(alike, stem)
        grid, solution = grids.get(max(starts, key=len, default=only), f"{stem}.xyz"), path.name
    names = grid, solution or f"{stem}.q", files["functions"].get(stem, f"{stem}.f")
    return path.parent / names[0], path.parent / names[1], path.parent / names[2]


def _digits(stem: str) -> list[str]:
    return re.findall(r"\d+", stem)


def _splits(stem: str, start: str) -> bool:
    """`wing1` is not the grid of `wing10`."""
    return start[-1:].isdigit() and stem[len(start) : len(start) + 1].isdigit()
