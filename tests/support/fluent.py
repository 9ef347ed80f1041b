"""Meshes of cubes or squares, written as Fluent writes its case and data files."""

import gzip
from dataclasses import dataclass, field
from itertools import product

import h5py
import numpy as np

from tests.support.formats import scalar, vector

KINDS = {"interior": 2, "velocity-inlet": 10, "wall": 3, "parent-face": 31, "periodic": 1012}
# A string that ends in a backslash, and a list that looks like a section.
VARIABLES = '(37 (\n(folder "C:\\runs\\")\n(note "a ( b")\n(ids ((10 (1 1 2 1 3))))\n{}))\n'


@dataclass
class Mesh:
    """Everything counts from 1. A face is its nodes and then its two cells."""

    points: np.ndarray
    centres: np.ndarray
    cell_zones: list  # (name, count), with None for the name of refined cells
    face_zones: list = field(default_factory=list)  # (name, kind, faces)

    def cells(self):
        """Each zone's id, name, first and last."""
        ends = np.cumsum([count for _, count in self.cell_zones]).tolist()
        zones = enumerate(zip(self.cell_zones, ends, strict=True), 10)
        return [(n, name, end - count + 1, end) for n, ((name, count), end) in zones]

    def faces(self):
        ends = np.cumsum([len(faces) for *_, faces in self.face_zones]).tolist()
        zones = enumerate(zip(self.face_zones, ends, strict=True), 26)
        return [(n, *zone, end - len(zone[2]) + 1, end) for n, (zone, end) in zones]

    def middles(self, faces):
        return solid(np.array([self.points[np.add(f[:-2], -1)].mean(axis=0) for f in faces]))


def solid(points):
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def cubes(shape=(4, 3, 2), refined=(), scale=1.0, shift=0.0):
    """Cells up to x = 2 are `air`, the rest `steel`. Those named in `refined` are halved."""
    axes = len(shape)
    corners = [*product(*(range(0, 2 * count, 2) for count in shape))]
    parents = [(tuple(2 * x for x in place), 2) for place in refined]
    steps = [*product((0, 1), repeat=axes)]
    leaves = [(c, 2) for c in corners if (c, 2) not in parents]
    leaves = sorted(leaves + [(tuple(np.add(c, s).tolist()), 1) for c, _ in parents for s in steps])
    numbers = {cube: n for n, cube in enumerate(leaves + parents, 1)}
    nodes, zones = {}, {"inside": [], "inlet": [], "walls": [], None: []}
    for (corner, size), axis, side in product(leaves + parents, range(axes), (0, 1)):
        beyond = tuple(x + (2 * side - 1) * size * (a == axis) for a, x in enumerate(corner))
        coarse = tuple(x // 2 * 2 for x in beyond)
        cell, other = (
            numbers[corner, size],
            numbers.get((beyond, size), numbers.get((coarse, 2), 0)),
        )
        if (beyond, size) in numbers and not side:
            continue
        across = [(axis + turn) % axes for turn in range(1, axes)]
        ring = np.tile(corner, (2 * axes - 2, 1))
        ring[:, axis] += side * size
        ring[:, across] += (
            size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])[: len(ring), : axes - 1]
        )
        face = [nodes.setdefault(tuple(p), len(nodes) + 1) for p in ring[:: 1 - 2 * side].tolist()]
        name = "inside" if other else "inlet" if (axis, side) == (0, 0) else "walls"
        zones[None if max(cell, other) > len(leaves) else name].append([*face, cell, other])
    air = sum(corner[0] < 4 for corner, _ in leaves)
    counts = [("air", air), ("steel", len(leaves) - air), (None, len(parents))]
    centres = np.array([np.add(corner, size / 2) for corner, size in leaves]) / 2
    return Mesh(
        np.array([*nodes]) / 2 * scale + shift,
        solid(centres),
        [zone for zone in counts if zone[1]],
        [(name, kind, f) for (name, f), kind in zip(zones.items(), KINDS, strict=False) if f],
    )


def variables(mesh, time):
    """Number, name, domain, whether on cells, zone, first, and values."""
    for zone, name, first, last in mesh.cells():
        centres = mesh.centres[first - 1 : last]
        if name:
            yield 3, "SV_T", 1, True, zone, first, scalar(centres, time)
            yield 15, "SV_BF_V", 1, True, zone, first, vector(centres, time)
        if name == "air":
            yield 150, "SV_VOF", 3, True, zone, first, centres[:, 0] / 4
            yield 7, "SV_Y", 1, True, zone, first, centres[:, :2] / 8
    for zone, name, _, faces, first, _ in mesh.faces():
        if name == "walls":
            yield 3, "SV_T", 1, False, zone, first, scalar(mesh.middles(faces), time)
            yield 4242, "SV_NEW", 1, False, zone, first, mesh.middles(faces)[:, 1]


@dataclass(frozen=True)
class Classic:
    bits: int = 64  # of binary numbers, or 0 for text
    order: str = "<"
    ending: str = ""
    is_mixed: bool = False  # whether each face starts with its size
    newline: bytes = b"\n"

    def section(self, index, header, rows, is_real=False):
        if not self.bits:
            word = repr if is_real else "{:x}".format
            body = "\n".join(" ".join(map(word, row)) for row in rows)
            return f"({index} ({header})\n(\n{body}\n))\n".encode()
        index += 2000 if self.bits == 32 else 3000
        code = self.order + (f"f{self.bits // 8}" if is_real else "i4")
        body = np.array([x for row in rows for x in row], code).tobytes()
        end = (
            "\nEnd of Binary Section   {}))\n"
            if index % 1000 == 300
            else ")\nEnd of Binary Section   {})\n"
        )
        return f"({index} ({header})\n(".encode() + body + end.format(index).encode()

    def save(self, stem, kind, parts):
        machine = 60 if self.order == "<" else 23
        head = f'\n(0 "fluent22.2.0  build-id: 1")\n(4 ({machine} 0 0 1 2 4 4 4 8 8 8 4))\n'
        content = b"".join(p.encode() if isinstance(p, str) else p for p in [head, *parts])
        content = content.replace(b"\n", self.newline)
        path = stem.with_name(f"{stem.name}.{kind}{self.ending}")
        path.write_bytes(gzip.compress(content, 1, mtime=0) if self.ending else content)
        return path

    def case(self, stem, mesh):
        count, axes = mesh.points.shape
        parts = [f"(2 {axes})\n", VARIABLES.format(""), '(0 "Grid:")\n']
        parts += [f"(12 (0 1 {mesh.cells()[-1][-1]:x} 0))\n(13 (0 1 {mesh.faces()[-1][-1]:x} 0))\n"]
        names = [f"(10 (0 1 {count:x} 0 {axes}))\n"]
        for zone, name, first, last in mesh.cells():
            parts.append(f"(12 ({zone:x} {first:x} {last:x} {1 if name else 32:x} 7))\n")
            names += [f"(39 ({zone} fluid {name} 1)(\n (material . air)\n))\n"] * bool(name)
        for zone, name, kind, faces, first, last in mesh.faces():
            shape = 0 if self.is_mixed else len(faces[0]) - 2
            rows = faces if shape else [[len(face) - 2, *face] for face in faces]
            header = f"{zone:x} {first:x} {last:x} {KINDS[kind]:x} {shape}"
            parts.append(self.section(13, header, rows))
            names += [f"(39 ({zone} {kind} {name} 1)(\n))\n"] * bool(name)
        parts.append(self.section(10, f"1 1 {count:x} 1 {axes}", mesh.points.tolist(), True))
        parts.append(
            self.section(41, f"1 {count:x}", [[0x28290A28] * count])
        )  # brackets, in binary
        return self.save(stem, "cas", parts + names)

    def data(self, stem, mesh, time=0.0):
        parts = [VARIABLES.format(f"(dpm/flow-time 7)\n(flow-time {time:g})\n")]
        for number, name, domain, _, zone, first, values in variables(mesh, time):
            rows = values.reshape(len(values), -1)
            header = f"{number} {zone} {rows.shape[1]} 0 {domain} {first} {first + len(rows) - 1}"
            parts.append(f'(0 "{name}, domain {domain}, zone {zone}, {len(rows)} cells:")\n')
            parts.append(self.section(300, header, rows.tolist(), True))
        return self.save(stem, "dat", parts)


@dataclass(frozen=True)
class Hdf:
    bits: int = 64

    def case(self, stem, mesh):
        path = stem.with_name(f"{stem.name}.cas.h5")
        with h5py.File(path, "w") as file:
            top = file.create_group("meshes/1")
            top.attrs.update(nodeCount=[len(mesh.points)], faceCount=[mesh.faces()[-1][-1]])
            _add(top, "nodes/coords/7", 1, mesh.points)
            rows = [(n, name, 1 if name else 32, a, b) for n, name, a, b in mesh.cells()]
            _add_zones(top.create_group("cells/zoneTopology"), rows)
            rows = [(n, name, KINDS[kind], a, b) for n, name, kind, _, a, b in mesh.faces()]
            _add_zones(top.create_group("faces/zoneTopology"), rows)
            for place, (*_, faces, first, last) in enumerate(mesh.faces(), 1):
                lists = top.create_group(f"faces/nodes/{place}")
                lists.attrs.update(minId=[first], maxId=[last])
                lists["nnodes"] = np.array([len(face) - 2 for face in faces], np.int16)
                lists["nodes"] = np.array([n for face in faces for n in face[:-2]], np.uint32)
                for name, cells in zip("01", np.uint32([f[-2:] for f in faces]).T, strict=True):
                    if cells.any():
                        _add(top, f"faces/c{name}/{place}", first, cells)
        return path

    def data(self, stem, mesh, time=0.0):
        path = stem.with_name(f"{stem.name}.dat.h5")
        with h5py.File(path, "w") as file:
            file["settings/Data Variables"] = np.array([f"(37 (\n(flow-time {time:g})\n))"], "S")
            for _, name, domain, is_on_cells, zone, first, values in variables(mesh, time):
                place = f"results/1/phase-{domain}/{'cells' if is_on_cells else 'faces'}"
                _add(file, f"{place}/{name}/{zone}", first, values.astype(f"f{self.bits // 8}"))
            file["results/1/phase-1/cells/fields"] = np.array(["SV_T;SV_BF_V;SV_Y;"], "S")
        return path


def _add(group, name, first, values):
    stored = group.create_dataset(name, data=values, compression="gzip", compression_opts=1)
    stored.attrs.update(minId=np.uint64([first]), maxId=np.uint64([first + len(values) - 1]))


def _add_zones(group, rows):
    ids, names, kinds, firsts, lasts = zip(*rows, strict=True)
    group["id"], group["zoneType"] = np.int32(ids), np.int32(kinds)
    group["minId"], group["maxId"] = np.uint64(firsts), np.uint64(lasts)
    group["name"] = np.array([";".join(name or "" for name in names)], "S")
