"""The parts in one step of an EnSight Gold geometry file."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.ensight.streams import Deferred, Encoding, Stream, open_stream

# VTK's type, whose points have the same order, and their number.
ELEMENTS = {
    "point": (1, 1),
    "bar2": (shapes.LINE, 2),
    "bar3": (21, 3),
    "tria3": (shapes.TRIANGLE, 3),
    "tria6": (22, 6),
    "quad4": (shapes.QUAD, 4),
    "quad8": (23, 8),
    "tetra4": (shapes.TETRAHEDRON, 4),
    "tetra10": (24, 10),
    "pyramid5": (shapes.PYRAMID, 5),
    "pyramid13": (27, 13),
    "penta6": (shapes.WEDGE, 6),
    "penta15": (26, 15),
    "hexa8": (shapes.HEXAHEDRON, 8),
    "hexa20": (25, 20),
    "nsided": (shapes.POLYGON, 0),
    "nfaced": (shapes.POLYHEDRON, 0),
}
_MOST_POINTS = 2**31 - 1


@dataclass
class Section:
    """Elements of one type, or the cells of a structured block."""

    kind: str
    count: int
    lists: list[Deferred] = field(default_factory=list)  # any numbers of faces and points; points


@dataclass
class Part:
    name: str
    change: str  # what the file says has changed since the first step, if anything
    points: int = 0
    coordinates: list[Deferred] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    shape: tuple[int, ...] = ()  # of a block's points
    spacing: str = "curvilinear"
    blanks: Deferred | None = None
    ghosts: Deferred | None = None

    @property
    def cells(self) -> int:
        return sum(section.count for section in self.sections)


@dataclass
class Geometry:
    encoding: Encoding
    parts: dict[int, Part]


def read_geometry(path: Path, step: int) -> Geometry:
    return _read_geometry(path, step, stamp(path))


@lru_cache(maxsize=2)
def _read_geometry(path: Path, step: int, version: object) -> Geometry:
    with mapped(path) as content:
        encoding = Encoding.of(content)
        stream = open_stream(path, content, encoding, step)
        for _ in range(2 + (encoding.form != "text" and not stream.has_end)):
            stream.line()
        node_ids, cell_ids = (_has_ids(stream, what) for what in ("node", "element"))
        parts = _read_parts(stream, node_ids, cell_ids)
    if not parts:
        raise damaged(path, "it is cut short: it has no parts")
    return Geometry(encoding, parts)


def _has_ids(stream: Stream, what: str) -> bool:
    words = stream.keywords()
    if words[:1] != [what] or len(words) < 3:
        raise stream.fault(f"it lacks the line '{what} id' of an EnSight Gold geometry")
    return words[2] in ("given", "ignore")


def _read_parts(stream: Stream, node_ids: bool, cell_ids: bool) -> dict[int, Part]:
    parts: dict[int, Part] = {}
    part = None
    while words := stream.keywords():
        key, *options = words
        if key == "extents":
            stream.skip_extents()
        elif key == "part":
            if (number := stream.part_number()) in parts:
                raise stream.fault(f"there is a second part {number}")
            part = parts[number] = Part(stream.line(), "".join(options[:1]))
        elif part is None:
            raise stream.fault("a line 'part' is missing")
        elif key == "coordinates" and not part.coordinates:
            part.points = stream.count()
            stream.array(part.points * node_ids, "i4")
            part.coordinates = [stream.array(part.points, "f4") for _ in range(3)]
        elif key == "block" and not part.coordinates and not part.sections:
            _read_block(stream, part, options)
        elif key == "ghost_flags" and part.shape:
            part.ghosts = stream.array(part.cells, "i4")
        elif key in ("node_ids", "element_ids") and part.shape:
            stream.array(part.points if key == "node_ids" else part.cells, "i4")
        elif key.removeprefix("g_") in ELEMENTS and not part.shape:
            part.sections.append(_read_section(stream, key, cell_ids))
        else:
            raise stream.fault(f"{key[:20]!r} is not a keyword that may stand here")
    return parts


def _read_block(stream: Stream, part: Part, options: list[str]) -> None:
    part.shape = tuple(stream.counts(3).tolist())
    if "range" in options:
        ends = stream.counts(6).reshape(3, 2).tolist()
        part.shape = tuple(max(high - low + 1, 0) for low, high in ends)
    part.points = math.prod(part.shape)
    if part.points > _MOST_POINTS:
        raise stream.fault("a block has over 2^31 points")
    cells = math.prod(max(count - 1, 1) for count in part.shape) if part.points else 0
    part.sections = [Section("block", cells)]
    lengths = {"rectilinear": part.shape, "uniform": (3, 3)}
    part.spacing = next((option for option in options if option in lengths), part.spacing)
    if part.points:
        counts = lengths.get(part.spacing, (part.points,) * 3)
        part.coordinates = [stream.array(count, "f4") for count in counts]
    if "iblanked" in options:
        part.blanks = stream.array(part.points, "i4")


def _read_section(stream: Stream, kind: str, cell_ids: bool) -> Section:
    section = Section(kind, rows := stream.count())
    stream.array(rows * cell_ids, "i4")
    for _ in range({"nsided": 1, "nfaced": 2}.get(kind.removeprefix("g_"), 0)):
        sizes = stream.counts(rows)
        section.lists.append(sizes.view)
        rows = int(sizes.sum())
    section.lists.append(stream.array(rows * (ELEMENTS[kind.removeprefix("g_")][1] or 1), "i4"))
    return section
