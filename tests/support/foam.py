"""Small OpenFOAM cases with analytic fields. It shares no code with the reader."""

import gzip
import itertools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CLASSES = {1: "Scalar", 3: "Vector", 6: "SymmTensor", 9: "Tensor"}


@dataclass
class Cell:
    centre: np.ndarray
    faces: list  # each a list of corner positions


def box(low, high, extra_points=()):
    """A side with a hanging point in its middle is split; one on an edge joins the outline."""
    low, high, extra, faces = np.array(low), np.array(high), set(extra_points), []

    def ring(axis, level, a, b):
        corners = [np.insert(uv, axis, level) for uv in (a, (b[0], a[1]), b, (a[0], b[1]))]
        points = []
        for one, other in zip(corners, corners[1:] + corners[:1], strict=True):
            points += [tuple(one)] + [m for m in [tuple((one + other) / 2)] if m in extra]
        return points

    for axis, side in itertools.product(range(3), (low, high)):
        a, b = np.delete(low, axis), np.delete(high, axis)
        middle = (a + b) / 2
        if tuple(np.insert(middle, axis, side[axis])) in extra:
            quarters = itertools.product(*zip(a, b, strict=True))
            faces += [ring(axis, side[axis], middle, corner) for corner in quarters]
        else:
            faces.append(ring(axis, side[axis], a, b))
    return Cell((low + high) / 2, faces)


def hexes(xs, ys=None, zs=None):
    """Between these coordinates. A number n stands for n cells from 0 to 1."""
    axes = [xs, xs if ys is None else ys, xs if zs is None else zs]
    axes = [np.linspace(0, 1, a + 1) if isinstance(a, int) else a for a in axes]
    spans = itertools.product(*(itertools.pairwise(axis) for axis in axes))
    return [box(*zip(*span, strict=True)) for span in spans]


def with_hole(cells, low, high):
    return [c for c in cells if not ((c.centre > low) & (c.centre < high)).all()]


def tetrahedra(n):
    cells = []
    for corner, order in itertools.product(np.ndindex(n, n, n), itertools.permutations(range(3))):
        points = (np.cumsum([corner, *np.eye(3)[list(order)]], axis=0)) / n
        faces = [list(map(tuple, face)) for face in itertools.combinations(points, 3)]
        cells.append(Cell(points.mean(axis=0), faces))
    return cells


def hanging_nodes():
    """8³ cells whose middle 2³ are refined, so that their neighbours are polyhedra."""
    fine = hexes(np.linspace(0.375, 0.625, 5))
    extra = {point for cell in fine for face in cell.faces for point in face}
    coarse = with_hole(hexes(8), 0.375, 0.625)
    return fine + [box(cell.centre - 1 / 16, cell.centre + 1 / 16, extra) for cell in coarse]


def patch_of(centre):
    for axis, (value, side) in itertools.product(range(3), ((0, "min"), (1, "max"))):
        if abs(centre[axis] - value) < 1e-9:
            return "xyz"[axis] + side
    return "body"


@dataclass
class Encoding:
    binary: bool = True
    label: int = 32
    scalar: int = 64
    packed: bool = False
    order: str = "<"
    has_arch: bool = True  # openfoam.org's headers do not give the sizes

    def numbers(self, rows, whole=False):
        rows = np.asarray(rows)
        if self.binary:
            dtype = self.order + (f"i{self.label // 8}" if whole else f"f{self.scalar // 8}")
            return b"%d\n(%s)\n" % (len(rows), rows.astype(dtype).tobytes())
        lines = (f"({' '.join(map(repr, r))})" if rows.ndim > 1 else repr(r) for r in rows.tolist())
        return f"{len(rows)}\n(\n{chr(10).join(lines)}\n)\n".encode()

    def write(self, path, kind, body):
        arch = f"{'LSB' if self.order == '<' else 'MSB'};label={self.label};scalar={self.scalar}"
        form = "binary" if self.binary else "ascii"
        arch = f'arch "{arch}"; ' * self.has_arch
        header = f"FoamFile\n{{ version 2.0; format {form}; {arch}class {kind}; "
        header += f"object {path.name}; }}\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.packed:
            path.with_name(path.name + ".gz").write_bytes(gzip.compress(header.encode() + body))
        else:
            path.write_bytes(header.encode() + body)


def write_case(
    path,
    cells,
    fields,
    times=("1",),
    piece_of=None,
    encoding=None,
    is_baffle=None,
    patches_of=None,
    types=None,
    cyclics=(),
):
    """`fields` maps names to functions of (x, y, z, t). `piece_of(centre)` decomposes the case.

    A face for whose centre `is_baffle` holds becomes two, back to back.
    `patches_of(face's centre, cell's centre)` may name other patches for a face than `patch_of`.
    `types` maps patches to their entries in the file `boundary`.
    `cyclics` are two patches each, and a function from the points of the one to the other's.
    """
    path, times, encoding = Path(path), list(times), encoding or Encoding()
    pieces = [int(piece_of(cell.centre)) if piece_of else 0 for cell in cells]
    sharers = {}
    for index, cell in enumerate(cells):
        for face in cell.faces:
            side = index if is_baffle and is_baffle(np.mean(face, axis=0)) else None
            sharers.setdefault((frozenset(face), side), (face, []))[1].append(index)

    def names_of(face, cell):
        centre = np.mean(face, axis=0)
        return (patches_of and patches_of(centre, cells[cell].centre)) or [patch_of(centre)]

    outer = ((face, *users) for face, users in sharers.values() if len(users) == 1)
    names = sorted({name for face, cell in outer for name in names_of(face, cell)})
    halves = _matched_halves(cyclics, cells, sharers.values(), names_of)
    for piece in sorted(set(pieces)):
        folder = path / f"processor{piece}" if piece_of else path
        own = [index for index, other in enumerate(pieces) if other == piece]
        local = {index: number for number, index in enumerate(own)}
        inner, patches = [], {name: [] for name in names}
        for face, users in sharers.values():
            here = [user for user in users if user in local]
            if not here:
                continue
            entry = ([local[user] for user in here], _outwards(face, cells[here[0]]))
            if len(here) == 2:
                inner.append(entry)
            elif len(users) == 2:
                other = pieces[sum(users) - here[0]]
                patches.setdefault(f"procBoundary{piece}to{other}", []).append(entry)
            else:
                for name in names_of(face, here[0]):
                    patches[name].append(entry)
        entries = dict(types or {})
        for half, (far_half, faces) in halves.items():
            patches[half], entries[half] = [], f"type cyclic; neighbourPatch {far_half};"
            for face, cell, far_cell in (each for each in faces if each[1] in local):
                name = half
                if (other := pieces[far_cell]) != piece:
                    name = f"procBoundary{piece}to{other}through{half}"
                    entries[name] = (
                        f"type processorCyclic; neighbProcNo {other}; referPatch {half};"
                    )
                patches.setdefault(name, []).append(([local[cell]], face))
        _write_mesh(folder / "constant/polyMesh", sorted(inner), patches, encoding, entries)
        centres = np.array([cells[index].centre for index in own])
        for time, (name, formula) in itertools.product(times, fields.items()):
            _write_field(
                folder / time / name, formula, float(time), centres, patches, halves, encoding
            )
    (path / "system").mkdir(exist_ok=True)
    (path / "case.foam").touch()
    return path


def set_condition(path, field, patch, entries):
    """In all steps and ranks of a case in text."""
    for file in path.rglob(field):
        text, count = re.subn(
            rf"\b{patch} {{[^}}]*}}", f"{patch} {{ {entries} }}", file.read_text()
        )
        assert count == 1
        file.write_text(text)


def join_regions(path, **cases):
    """Makes one case, in which each of these is the region of its name."""
    for region, case in cases.items():
        for file in [file for file in case.rglob("*") if file.is_file() and file.suffix != ".foam"]:
            parts = list(file.relative_to(case).parts)
            parts.insert(1 + parts[0].startswith("processor"), region)
            path.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
            file.rename(path.joinpath(*parts))
    (path / "case.foam").touch()
    return path


def collate(path, group=None, name=None, packed=False):
    """Turns `processorN` folders of plain files into collated ones, `group` ranks to each."""
    ranks = len(list(path.glob("processor[0-9]*")))
    for first in range(0, ranks, group or ranks):
        members = range(first, min(first + (group or ranks), ranks))
        folder = name or f"processors{ranks}" + (f"_{first}-{members[-1]}" if group else "")
        lead = path / f"processor{first}"
        for file in [file.relative_to(lead) for file in lead.rglob("*") if file.is_file()]:
            body = b""
            for rank in members:
                block = (path / f"processor{rank}" / file).read_bytes()
                block = block if rank == first else block.split(b"}\n", 1)[1]
                body += b"\n// Processor%d\n\n%d\n(%s)\n" % (rank, len(block), block)
            outer = Encoding(packed=packed, has_arch=False)
            outer.write(path / folder / file, "decomposedBlockData", body)
    for rank in range(ranks):
        shutil.rmtree(path / f"processor{rank}")
    return path


def first_reader(case):
    return case.reader(case.steps()[0])


def _outwards(face, cell):
    corners = np.array(face)
    normal = np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)
    return face if normal @ (corners.mean(axis=0) - cell.centre) > 0 else face[::-1]


def _matched_halves(cyclics, cells, faces, names_of):
    """By half: the other, and its faces in their common order, each with the cells at both."""
    outer, halves = [(face, *users) for face, users in faces if len(users) == 1], {}
    for near, far, move in cyclics:
        ours, theirs = ([each for each in outer if n in names_of(*each)] for n in (near, far))
        halves |= {near: (far, []), far: (near, [])}
        for face, cell in ours:
            face = _outwards(face, cells[cell])
            moved = np.array([move(*point) for point in face[:1] + face[:0:-1]])
            twin, other = min(theirs, key=lambda t: np.abs(np.mean(t[0] - moved, axis=0)).sum())
            twin = [twin[np.abs(twin - point).sum(axis=1).argmin()] for point in moved]
            halves[near][1].append((face, cell, other))
            halves[far][1].append((twin, other, cell))
    return halves


def _write_mesh(folder, inner, patches, encoding, types):
    entries, labels = inner + [entry for faces in patches.values() for entry in faces], {}
    faces = [[labels.setdefault(point, len(labels)) for point in face] for _, face in entries]
    encoding.write(folder / "points", "vectorField", encoding.numbers(list(labels)))
    if encoding.binary:
        offsets = np.cumsum([0] + [len(face) for face in faces])
        body = encoding.numbers(offsets, True) + encoding.numbers(np.concatenate(faces), True)
        encoding.write(folder / "faces", "faceCompactList", body)
    else:
        lines = "\n".join(f"{len(face)}({' '.join(map(str, face))})" for face in faces)
        encoding.write(folder / "faces", "faceList", f"{len(faces)}\n(\n{lines}\n)\n".encode())
    encoding.write(
        folder / "owner", "labelList", encoding.numbers([c[0] for c, _ in entries], True)
    )
    encoding.write(
        folder / "neighbour", "labelList", encoding.numbers([c[1] for c, _ in inner], True)
    )
    text, start = f"{len(patches)}\n(\n", len(inner)
    for name, members in patches.items():
        kind = "processor" if name.startswith("proc") else "wall" if name == "body" else "patch"
        entries = types.get(name, f"type {kind};")
        text += f"{name} {{ {entries} nFaces {len(members)}; startFace {start}; }}\n"
        start += len(members)
    encoding.write(folder / "boundary", "polyBoundaryMesh", f"{text})\n".encode())


def _write_field(path, formula, time, centres, patches, halves, encoding):
    def listed(points):
        value = formula(*np.reshape(points, (-1, 3)).T, time)
        columns = value if isinstance(value, tuple) else (value,)
        rows = np.stack([np.broadcast_to(c, len(points)).astype(float) for c in columns], axis=1)
        kind = CLASSES[len(columns)]
        numbers = encoding.numbers(rows if len(columns) > 1 else rows[:, 0])
        return kind, b"nonuniform List<%s> %s;\n" % ((kind[0].lower() + kind[1:]).encode(), numbers)

    kind, values = listed(centres)
    body = b"dimensions [0 1 -1 0 0 0 0];\ninternalField " + values + b"boundaryField\n{\n"
    for name, members in patches.items():
        _, values = listed([np.mean(face, axis=0) for _, face in members])
        condition = b"cyclic;" if name in halves else b"fixedValue; value " + values
        body += b"%s { type %s }\n" % (name.encode(), condition)
    encoding.write(path, f"vol{kind}Field", body + b"}\n")
