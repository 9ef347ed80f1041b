"""Large OpenFOAM cases without a solver: a unit cube of hexahedra with Taylor-Green vortices."""

import numpy as np

from benchmarks.sides import WORK
from tests.support.foam import Encoding

BINARY = Encoding()


def cube(side, pieces):
    """Written on first use."""
    case = WORK / f"cube-{side}-{pieces}"
    if not case.exists():
        write_cube(WORK / "unfinished", side, pieces).rename(case)
    return case


def write_cube(path, side, pieces=1, steps=4):
    """`side`³ cells, decomposed into slabs along z if `pieces` is above 1."""
    levels = np.linspace(0, side, pieces + 1).round().astype(int)
    for piece in range(pieces):
        folder = path / f"processor{piece}" if pieces > 1 else path
        axes = [
            np.arange(levels[piece], levels[piece + 1] + 1),
            np.arange(side + 1),
            np.arange(side + 1),
        ]
        axes = [axis / side for axis in axes]
        names = [f"{axis}{end}" for axis in "zyx" for end in ("min", "max")]
        if piece > 0:
            names[0] = f"procBoundary{piece}to{piece - 1}"
        if piece < pieces - 1:
            names[1] = f"procBoundary{piece}to{piece + 1}"
        _write_mesh(folder / "constant/polyMesh", axes, names)
        z, y, x = np.meshgrid(
            *((a[1:] + a[:-1]) * 2 * np.pi for a in axes), indexing="ij", sparse=True
        )
        for step in range(1, steps + 1):
            u, v = (
                np.sin(x + step) * np.cos(y) * np.cos(z),
                -np.cos(x + step) * np.sin(y) * np.cos(z),
            )
            _write_field(folder / f"{step}/p", "scalar", (u * u + v * v).ravel(), names)
            vectors = np.stack([u, v, 0 * u], axis=3).reshape(-1, 3)
            _write_field(folder / f"{step}/U", "vector", vectors, names)
    (path / "system").mkdir(exist_ok=True)
    (path / "case.foam").touch()
    return path


def _write_mesh(folder, axes, names):
    shape = [len(axis) for axis in axes]
    points = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    cells = np.arange(np.prod(np.subtract(shape, 1)), dtype=np.int32).reshape(np.subtract(shape, 1))
    inner, outer = [], []
    for axis in range(3):
        order = np.roll([0, 1, 2], -axis)
        p, c = points.transpose(order), cells.transpose(order)
        quads = np.stack([p[:, :-1, :-1], p[:, :-1, 1:], p[:, 1:, 1:], p[:, 1:, :-1]], axis=3)
        inner.append((quads[1:-1], c[:-1], c[1:]))
        outer += [(quads[0, ..., ::-1], c[0]), (quads[-1], c[-1])]
    labels, owner = (np.concatenate([part[i].ravel() for part in inner + outer]) for i in (0, 1))
    neighbour = np.concatenate([part[2].ravel() for part in inner])
    positions = np.stack(np.meshgrid(*axes, indexing="ij")[::-1], axis=3).reshape(-1, 3)
    BINARY.write(folder / "points", "vectorField", BINARY.numbers(positions))
    faces = BINARY.numbers(4 * np.arange(len(owner) + 1), True) + BINARY.numbers(labels, True)
    BINARY.write(folder / "faces", "faceCompactList", faces)
    BINARY.write(folder / "owner", "labelList", BINARY.numbers(owner, True))
    BINARY.write(folder / "neighbour", "labelList", BINARY.numbers(neighbour, True))
    text, start = "6\n(\n", len(neighbour)
    for name, (_, owners) in zip(names, outer, strict=True):
        kind = "processor" if name.startswith("proc") else "wall"
        text += f"{name} {{ type {kind}; nFaces {owners.size}; startFace {start}; }}\n"
        start += owners.size
    BINARY.write(folder / "boundary", "polyBoundaryMesh", f"{text})\n".encode())


def _write_field(path, kind, rows, patches):
    body = b"dimensions [0 0 0 0 0 0 0];\ninternalField nonuniform List<%s> %s;\n" % (
        kind.encode(),
        BINARY.numbers(rows),
    )
    entries = "".join(f"{name} {{ type zeroGradient; }}\n" for name in patches)
    body += f"boundaryField\n{{\n{entries}}}\n".encode()
    BINARY.write(path, f"vol{kind.title()}Field", body)
