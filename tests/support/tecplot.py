"""Tecplot's zones, as text and in each version of the binary form."""

import struct
from dataclasses import dataclass, field

import numpy as np

from tests.support.formats import SHAPE, box, scalar, text, words

NAMES = ("X", "Y", "Z", "q", "p")  # q is on points, and p on cells
KINDS = {"ordered": 0, "brick": 5, "polygon": 6, "polyhedron": 7}
_SIDES = [[0, 1, 2, 3], [7, 6, 5, 4], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]]


@dataclass
class Zone:
    kind: str
    sizes: tuple  # I, J and K; or points, cells and any faces and their points
    values: list
    lists: list  # counted from 1
    time: float = 0.0
    strand: int = 1
    title: str = "box"
    shared: dict = field(default_factory=dict)  # variables and zones, counted from 1
    passive: tuple = ()
    cells_from: int = 0

    def stored(self):
        absent = {*self.shared, *self.passive}
        return [(n, values) for n, values in enumerate(self.values, 1) if n not in absent]


def zone(kind, time=0.0, shape=SHAPE, shift=(0, 0, 0), **keys):
    points, cells, _ = box(shape, shift)
    if kind == "polygon":
        points, cells = points[points[:, 2] == shift[2]], cells[: shape[0] * shape[1], :4]
    values = [*points.T, scalar(points, time), scalar(points[cells].mean(axis=1), time)]
    if kind == "ordered":
        return Zone(kind, tuple(count + 1 for count in shape), values, [], time, **keys)
    if kind == "brick":
        return Zone(kind, (len(points), len(cells)), values, [cells + 1], time, **keys)
    found = {}
    sides = _SIDES if kind == "polyhedron" else [[0, 1], [2, 3], [2, 1], [3, 0]]
    for number, cell in enumerate(cells + 1, 1):
        for face in cell[sides].tolist():
            found.setdefault(frozenset(face), face).append(number)
    width = len(sides[0])
    rows = np.array([[*face, 0][: width + 2] for face in found.values()])
    lists = [rows[:, :width], rows[:, width], rows[:, width + 1]]
    sizes = len(points), len(cells), len(rows), len(rows) * width
    return Zone(kind, sizes, values, lists, time, **keys)


def as_text(path, zones, names=NAMES, kind="FULL"):
    lines = [f"FILETYPE = {kind}", "VARIABLES = " + "\n".join(f'"{name}"' for name in names)]
    for each in zones:
        keys = "I J K" if each.kind == "ordered" else "Nodes Elements Faces TotalNumFaceNodes"
        sizes = ", ".join(map("{}={}".format, keys.split(), each.sizes))
        lines += [
            f'ZONE T="{each.title}"\n STRANDID={each.strand}, SOLUTIONTIME={each.time}',
            f" {sizes}, ZONETYPE={'FE' * (each.kind != 'ordered')}{each.kind} DATAPACKING=BLOCK",
            f" VARLOCATION=([{names.index('p') + 1}]=CELLCENTERED)" if "p" in names else "",
            f" VARSHARELIST=({', '.join(f'[{v}]={z}' for v, z in each.shared.items())})",
            f" PASSIVEVARLIST={list(each.passive)} CONNECTIVITYSHAREZONE={each.cells_from}",
            *(words(values) for _, values in each.stored()),
        ]
        if not each.cells_from and kind != "SOLUTION":
            lines += ["4 " * each.sizes[2]] if each.kind == "polyhedron" else []
            lines += [f"# a list\n{words(labels)}" for labels in each.lists]
    return text(path, *lines)


def as_binary(path, zones, names=NAMES, kind="FULL", version=112, order="<", is_padded=False):
    def pack(*items):
        return b"".join(
            pack(*map(ord, item), 0)
            if isinstance(item, str)
            else struct.pack(order + ("d" if isinstance(item, float) else "i"), item)
            for item in items
        )

    def mark(value):
        return struct.pack(f"{order}f", value)

    count, start = len(names), mark(298 if version == 191 else 299)
    head = [f"#!TDV{version}".encode(), pack(1)]
    head += [pack(["FULL", "GRID", "SOLUTION"].index(kind))] * (version > 108)
    head += [pack("title", count, *names), mark(799), pack("Common.Time", 0, "1")]
    head += [mark(499), bytes(104), pack("", 0, "a caption"), mark(599), pack(2, "a", "b")]
    head += [mark(399), bytes(104), pack("", 2, 0, 1, 2, 0.0, 1.0, 0.0, 1.0)]
    data = [mark(357)]
    for each in zones:
        head += [start, pack(each.title), pack(-1, each.strand - 1, each.time) * (version > 106)]
        head += [pack(-1, KINDS[each.kind]), pack(0) * (version < 112)]
        head += [pack(1, *(int(name == "p") for name in names), 0), pack(0) * (version > 107)]
        if each.kind == "ordered":
            head += [pack(*each.sizes)]
        else:
            faces = each.sizes[2:]
            counts = (
                np.array(faces, f"{order}i8").tobytes() if version == 191 else pack(*faces, 0, 0)
            )
            head += [pack(each.sizes[0]), counts * bool(faces), pack(each.sizes[1], 0, 0, 0)]
        head += [pack(1, "note", 0, "text", 0)]
        numbers = range(1, count + 1)
        data += [start, pack(*(1 if name == "q" else 2 for name in names))]
        data += [pack(1, *(int(n in each.passive) for n in numbers))] * (version > 104)
        data += [pack(1, *(each.shared.get(n, 0) - 1 for n in numbers), each.cells_from - 1)]
        data += [bytes(16 * len(each.stored()) * (version > 102))]
        for number, values in each.stored():
            if each.kind == "ordered" and names[number - 1] == "p":
                cells = values.reshape([size - 1 for size in each.sizes[::-1]])
                values = np.pad(cells, [(0, int(is_padded)), (0, 1), (0, 1)])
            data += [values.astype(order + ("f4" if names[number - 1] == "q" else "f8")).tobytes()]
        if not each.cells_from and kind != "SOLUTION":
            lists = [labels - (version > 104) for labels in each.lists]
            if each.kind == "polyhedron":
                faces = each.sizes[2]
                lists.insert(0, np.full(faces, 4) if version == 191 else 4 * np.arange(faces + 1))
            data += [labels.astype(f"{order}i4").tobytes() for labels in lists]
    path.write_bytes(b"".join(head + data))
    return path
