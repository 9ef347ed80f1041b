"""Damaged files give values or an `InputError`. FUZZ_ROUNDS=5000 makes a long run."""

import contextlib
import gzip
import os
import time
import tracemalloc

import numpy as np
import pytest

from tests.support import foam
from tests.support.foam import Encoding
from vizdask.cases import open_case
from vizdask.cases.model import Probe
from vizdask.errors import InputError

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "80"))
FIELDS = {"U": lambda x, y, z, t: (x, y, z)}
BY_HAND = b"""dimensions [m/s]; d { u (1 2 3); } #sinclude "<case>/none"
internalField uniform ${d/u}; e #eval{ 1 }; #remove (e "f.*")
boundaryField { "(x|y).*" { type slip; } zmin { type fixedValue; value $internalField; }
#includeEtc "caseDicts/setConstraintTypes"
zmax { $zmin; value nonuniform List<vector> 4{(1 2 3)}; } }"""
KINDS = {
    "ascii": Encoding(binary=False),
    "binary": Encoding(),
    "wide": Encoding(label=64, scalar=32, has_arch=False),
    "gzip": Encoding(packed=True),
    "collated": Encoding(),
    "collated ascii": Encoding(binary=False),
    "by hand": Encoding(binary=False),
}


def damage(whole, random):
    data, place = bytearray(whole), random.integers(len(whole))
    match random.integers(5):
        case 0:
            del data[place:]
        case 1:
            del data[place : place + random.integers(1, 20)]
        case 2:
            data[place:place] = random.choice([*'(){}[];"#$-/', "99999999999", "/*"]).encode()
        case _:
            for place in random.integers(len(whole), size=random.integers(1, 3)):
                data[place] ^= 1 << random.integers(8)
    return bytes(data)


def assert_safe(mesh):
    """All that kernels without bounds checks rely on."""
    faces, offsets = len(mesh.owner), mesh.face_offsets
    assert np.isfinite(mesh.points).all()
    assert (len(offsets), offsets[0], offsets[-1]) == (faces + 1, 0, len(mesh.face_points))
    assert (np.diff(offsets) >= 3).all()
    assert set(mesh.face_points) <= set(range(len(mesh.points)))
    assert {*mesh.owner, *mesh.neighbour} == set(range(mesh.cell_count))
    assert list(mesh.faces_of(mesh.patches)) == list(range(len(mesh.neighbour), faces))
    assert all(0 <= patch.start <= faces for patch in mesh.patches)


def read_everything(path):
    case = open_case(path)
    (step,) = case.steps()
    for ask in (
        *(case.outline, case.cell_counts, case.parts, case.mesh_digest),
        *(lambda: case.templates(step), lambda: case.extremes("U", step)),
    ):
        with contextlib.suppress(InputError):
            ask()
    for piece in range(case.piece_count):
        mesh = case.mesh(piece)
        assert_safe(mesh)
        faces, cells = mesh.faces_of(mesh.patches), np.arange(mesh.cell_count)
        normals = np.eye(3, dtype=np.float32)[faces % 3]
        probe = Probe(piece, len(cells), mesh.patches, cells, faces, mesh.owner[faces], normals)
        assert len(case.read("U", step, probe)) == len(probe)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files_give_values_or_a_clear_error(kind, tmp_path):
    piece_of = (lambda centre: 2 * centre[0]) if "collated" in kind else None
    foam.write_case(tmp_path, foam.hexes(2), FIELDS, "0", piece_of, KINDS[kind])
    if piece_of:
        foam.collate(tmp_path)
    paths = sorted(path for path in tmp_path.rglob("*/*") if path.is_file())
    if kind == "by hand":
        paths = [tmp_path / "0/U"]
        KINDS[kind].write(paths[0], "volVectorField", BY_HAND)
    read_everything(tmp_path)
    random, refused = np.random.default_rng(list(KINDS).index(kind)), 0
    for turn in range(ROUNDS):
        path = paths[turn % len(paths)]
        whole = path.read_bytes()
        if kind == "gzip" and random.integers(2):
            path.write_bytes(gzip.compress(damage(gzip.decompress(whole), random)))
        else:
            path.write_bytes(damage(whole, random))
        started = time.process_time()
        tracemalloc.start()
        try:
            read_everything(tmp_path)
        except InputError as error:
            refused += str(error).startswith(str(tmp_path)) or pytest.fail(f"no file in: {error}")
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 8 * 2**20
        assert time.process_time() - started < 2
        path.write_bytes(whole)
    assert 0 < refused < ROUNDS
