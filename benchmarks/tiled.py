"""A huge decomposed OpenFOAM case that is cheap to write: equal cubes, mostly of hard links."""

import functools
import itertools
import os

import numpy as np

from benchmarks.sides import WORK

_SIDES = [(axis, end) for axis in range(3) for end in (0, 1)]
_HEADER = (
    'FoamFile\n{{\n version 2.0;\n format binary;\n arch "LSB;label=32;scalar=32";\n'
    " class {};\n object {};\n}}\n\n"
)
_BOUNDARY = (
    b'boundaryField\n{\n"wall.*" { type zeroGradient; }\n'
    b'"procBoundary.*" { type processor; value uniform %b; }\n}\n'
    b"\n// ************************************************************************* //\n"
)
SIDE, STEPS = 67, 9


def _blob(x, y, z, t):
    return np.exp(-30 * ((x - 0.45 - t / 90) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2))


def _flow(x, y, z, t):
    return 1 + np.sin(2 * np.pi * (x + t / 9)) * np.cos(2 * np.pi * y), np.sin(2 * np.pi * z), 0 * x


def tiled(tiles):
    """Unit cubes of 67³ cells, written on first use. `Q` passes 0.5 in 40 of them."""
    case = WORK / f"tiled-{'x'.join(map(str, tiles))}"
    if not case.exists():

        def peak(tile):
            return 1.0 if tile[0] < 5 and tile[1] < 4 and tile[2] < 2 else 0.1

        fields = {"Q": (_blob, peak), "U": (_flow, lambda tile: 1.0)}
        write_tiled(WORK / "unfinished-tiles", tiles, SIDE, range(1, STEPS + 1), fields).rename(
            case
        )
    return case


def write_tiled(root, tiles, side, times, fields):
    """`fields` maps a name to f(x, y, z, t) on the unit cube, and to its factor in each tile."""
    made, cells = {}, np.indices((side,) * 3).reshape(3, -1).T

    def put(path, kind, body, key=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        if key in made:
            os.link(made[key], path)
        else:
            path.write_bytes(_HEADER.format(kind, path.name).encode() + body() + b"\n")
            made.update({key: path} if key else {})

    faces, owner, neighbour = _topology(cells, side)
    points = (np.indices((side + 1,) * 3).reshape(3, -1).T / side).astype("<f4")
    centres = (cells + 0.5) / side
    shared = {
        "faces": ("faceCompactList", _list(np.arange(len(faces) + 1) * 4) + _list(faces.ravel())),
        "owner": ("labelList", _list(owner)),
        "neighbour": ("labelList", _list(neighbour)),
    }
    for rank, tile in enumerate(itertools.product(*map(range, tiles))):
        mesh = root / f"processor{rank}/constant/polyMesh"
        put(mesh / "points", "vectorField", lambda t=tile: _list(points + np.float32(t), "<f4"))
        for name, (kind, body) in shared.items():
            put(mesh / name, kind, lambda body=body: body, name)
        text = _patches(rank, tile, tiles, side, len(neighbour))
        put(mesh / "boundary", "polyBoundaryMesh", text.encode)
        for time, (name, (formula, factor)) in itertools.product(times, fields.items()):
            is_vector = isinstance(formula(0.0, 0.0, 0.0, 0.0), tuple)
            put(
                root / f"processor{rank}/{time}/{name}",
                "volVectorField" if is_vector else "volScalarField",
                functools.partial(_field, formula, factor(tile), centres, time),
                (name, time, factor(tile)),
            )
    for folder in ("system", "constant"):
        (root / folder).mkdir()
    (root / "system/controlDict").write_text(_HEADER.format("dictionary", "controlDict"))
    return root


def _list(array, dtype="<i4"):
    return b"%d\n(%b)\n" % (len(array), np.ascontiguousarray(array, dtype).tobytes())


def _field(formula, factor, centres, time):
    values = formula(*centres.T, time)
    kind, zero = (b"vector", b"(0 0 0)") if isinstance(values, tuple) else (b"scalar", b"0")
    rows = np.stack(values, axis=1) if isinstance(values, tuple) else values
    inner = b"internalField nonuniform List<%b> \n%b;\n" % (kind, _list(rows * factor, "<f4"))
    return b"dimensions [0 0 0 0 0 0 0];\n" + inner + _BOUNDARY % zero


def _topology(cells, side):
    def number(at, size):
        return np.ravel_multi_index(at.T, (size,) * 3)

    def quads(at, axis, end):
        a, b, c = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        ring = [0 * a, b, b + c, c] if end else [0 * a, c, b + c, b]
        return np.stack([number(at + corner + a * end, side + 1) for corner in ring], axis=1)

    inner = [(cells[cells[:, axis] < side - 1], axis) for axis in range(3)]
    outer = [(cells[cells[:, axis] == end * (side - 1)], axis, end) for axis, end in _SIDES]
    owner = np.concatenate([number(at, side) for at, _ in inner])
    neighbour = np.concatenate([number(at + np.eye(3, dtype=int)[a], side) for at, a in inner])
    order = np.lexsort((neighbour, owner))
    faces = np.concatenate([quads(at, axis, 1) for at, axis in inner])[order]
    faces = np.concatenate([faces, *(quads(*each) for each in outer)])
    owner = np.concatenate([owner[order], *(number(at, side) for at, _, _ in outer)])
    return faces, owner, neighbour[order]


def _patches(rank, tile, tiles, side, start):
    text = ""
    for place, (axis, end) in enumerate(_SIDES):
        beyond = np.array(tile) + np.eye(3, dtype=int)[axis] * (2 * end - 1)
        if 0 <= beyond[axis] < tiles[axis]:
            other = np.ravel_multi_index(beyond, tiles)
            text += f"procBoundary{rank}to{other}\n{{ type processor; myProcNo {rank}; "
            text += f"neighbProcNo {other};"
        else:
            text += f"wall{'XYZ'[axis]}{end}\n{{ type wall;"
        text += f" nFaces {side**2}; startFace {start + place * side**2}; }}\n"
    return f"6\n(\n{text})\n"
