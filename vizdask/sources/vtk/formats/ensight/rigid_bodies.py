"""Parts that move as rigid bodies: each one's chain of transforms, and their Euler parameters."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.solver_text import numbers_in

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_ADVICE = "Export the case with the geometry of each step."


@dataclass(frozen=True)
class Motion:
    """Matrices of 4 × 4. Some transforms leave vectors as they are."""

    of_points: Array
    of_vectors: Array

    def moved(self, points: Array) -> Array:
        with np.errstate(all="ignore"):  # coordinates are checked later
            moved: Array = points @ self.of_points[:3, :3].T + self.of_points[:3, 3]
        return moved

    def turned(self, vectors: Array) -> Array:
        with np.errstate(all="ignore"):
            turned: Array = vectors @ self.of_vectors[:3, :3].T
        return turned


@dataclass(frozen=True)
class EulerTable:
    titles: list[str]
    times: list[float]
    rows: Array  # (times, titles, 7): a shift, and four parameters


@dataclass(frozen=True)
class RigidBodies:
    is_by_name: bool  # rather than by number
    chains: dict[str, list[Motion | tuple[Path, str]]]  # or the file and title of Euler parameters

    @property
    def tables(self) -> list[Path]:
        links = (link for chain in self.chains.values() for link in chain)
        return list(dict.fromkeys(link[0] for link in links if not isinstance(link, Motion)))

    def motion(self, number: int, name: str, time: float) -> Motion | None:
        if not (chain := self.chains.get(name if self.is_by_name else str(number))):
            return None
        points = vectors = np.eye(4)
        with np.errstate(all="ignore"):
            for link in chain:
                own = link if isinstance(link, Motion) else _euler_motion(*link, time)
                points, vectors = own.of_points @ points, own.of_vectors @ vectors
        return Motion(points, vectors)


def read_bodies(path: Path) -> RigidBodies:
    return _read_bodies(path, stamp(path))


def read_table(path: Path) -> EulerTable:
    return _read_table(path, stamp(path))


@contextmanager
def _lines(path: Path) -> Iterator[Iterator[str]]:
    with mapped(path) as content:
        text = content[:].decode("utf-8-sig", "replace").replace("\0", "?")
    lines = (line.strip() for line in text.splitlines())
    try:
        with np.errstate(all="ignore"):
            yield (line for line in lines if line and not line.startswith("#"))
    except (ValueError, LookupError, StopIteration):
        raise damaged(path, "it is cut short, or a line on a body's motion is wrong") from None


@lru_cache(maxsize=4)  # it takes a stamp only so that a changed file is read again
def _read_bodies(path: Path, version: object) -> RigidBodies:
    with _lines(path) as lines:
        if not re.match(r"(?i)ensight rigid body version +2", f"{next(lines)} {next(lines)}"):
            raise Place(path).error(f"only version 2 of rigid bodies can be read. {_ADVICE}")
        bodies = RigidBodies("name" in next(lines).lower(), {})
        for _ in range(int(next(lines))):
            part, count = next(lines).strip('"').strip(), int(next(lines))
            bodies.chains[part] = [_link(path, lines) for _ in range(count)]
    return bodies


def _link(path: Path, lines: Iterator[str]) -> Motion | tuple[Path, str]:
    kind, _, rest = (part.strip() for part in next(lines).partition(":"))
    if kind == "Eul":
        file, *title = (quoted or bare for quoted, bare in _WORD.findall(rest))
        return path.parent / file[:255].replace("\\", "/"), " ".join(title).strip()
    if kind in ("M", "Mv"):
        rows = " ".join([rest, *islice(lines, 3 if rest else 4)])
        matrix = numbers_in(rows.encode()).reshape(4, 4).T
        return Motion(matrix, matrix if kind == "Mv" else np.eye(4))
    if not re.fullmatch(r"[TS][xyz]|R[xyz]r?", kind):
        raise ValueError(kind)
    (value,), axis, matrix = numbers_in(rest.encode()), "xyz".index(kind[1]), np.eye(4)
    if kind[0] == "R":
        angle, plane = value if kind[2:] else np.radians(value), [(axis + 1) % 3, (axis + 2) % 3]
        cos, sin = np.cos(angle), np.sin(angle)
        matrix[np.ix_(plane, plane)] = [[cos, -sin], [sin, cos]]
    else:
        matrix[axis, 3 if kind[0] == "T" else axis] = value
    return Motion(matrix, matrix)


@lru_cache(maxsize=4)
def _read_table(path: Path, version: object) -> EulerTable:
    with _lines(path) as lines:
        _, _, steps, _, count, _ = islice(lines, 6)
        titles = [title.strip('"').strip() for title in islice(lines, int(count))]
        text = " ".join(line for line in lines if not line.lower().startswith("time step"))
        rows = numbers_in(text.encode()).reshape(int(steps), 1 + 7 * len(titles))
        if not rows.size or not np.isfinite(rows).all():
            raise ValueError
        return EulerTable(titles, rows[:, 0].tolist(), rows[:, 1:].reshape(len(rows), -1, 7))


def _euler_motion(path: Path, title: str, time: float) -> Motion:
    table = read_table(path)
    if title not in table.titles:
        raise damaged(path, f"it has no transform '{title}'")
    place = int(np.abs(np.subtract(table.times, time)).argmin())
    if not np.isclose(table.times[place], time, 1e-5, 0):  # the case may have fewer digits
        raise Place(path).error(f"it has no positions at time {time:g}. {_ADVICE}")
    shift, (scalar,), axis = np.split(table.rows[place, table.titles.index(title)], [3, 4])
    matrix = np.eye(4)
    matrix[:3, :3] = (scalar**2 - axis @ axis) * np.eye(3) + 2 * np.outer(axis, axis)
    matrix[:3, :3] += 2 * scalar * np.cross(axis, np.eye(3))  # in the sense that ParaView takes
    matrix[:3, 3] = shift
    return Motion(matrix, matrix)
