"""Damaged files give the values in them, or an `InputError`."""

import contextlib
import gzip
import re

import numpy as np
import pytest

from tests.support import foam
from tests.support.foam import Encoding, first_reader
from tests.support.fuzz import ACCIDENTS, fuzz
from vizdask.errors import InputError
from vizdask.mesh.piece import CellSelection
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

# No two numbers of the field are the same, so each can be looked for in a file.
FIELDS = {"U": lambda x, y, z, t: tuple(x + 10 * y + 100 * z + n * 1000.0625 for n in (1, 2, 3))}
INSIDE, ON_TOP = (1.25, 2.25, 3.25), (4.25, 5.25, 6.25)
BY_HAND = b"""dimensions [m/s]; d { u (1.25 2.25 3.25); } #sinclude "<case>/none"
internalField uniform ${d/u}; e #eval{ 1 }; #remove (e "f.*")
boundaryField { "(x|y).*" { type slip; } zmin { type fixedValue; value $internalField; }
#includeEtc "caseDicts/setConstraintTypes"
zmax { $zmin; value nonuniform List<vector> 4{(4.25 5.25 6.25)}; } }"""
KINDS = {
    "ascii": Encoding(binary=False),
    "binary": Encoding(),
    "wide": Encoding(label=64, scalar=32, has_arch=False),
    "gzip": Encoding(packed=True),
    "collated": Encoding(),
    "collated ascii": Encoding(binary=False),
    "by hand": Encoding(binary=False),
}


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
    """Each piece's mesh, and its values in all cells and then on all boundary faces."""
    case = open_case(path)
    (step,) = case.steps()
    for ask in (
        *(case.outline, case.cell_counts, case.parts, lambda: first_reader(case).mesh_digest(0)),
        *(lambda: case.templates(step), lambda: case.extremes("U", step)),
    ):
        with contextlib.suppress(InputError):
            ask()
    pieces = []
    for piece in range(case.piece_count):
        mesh = first_reader(case).mesh(piece)
        assert_safe(mesh)
        faces, cells = mesh.faces_of(mesh.patches), np.arange(mesh.cell_count)
        normals = np.eye(3, dtype=np.float32)[faces % 3]
        probe = CellSelection(
            piece, len(cells), mesh.patches, cells, faces, mesh.owner[faces], normals
        )
        pieces.append((mesh, first_reader(case).read("U", step, probe)))
    return pieces


def by_formula(mesh, kind):
    """What was written for the rows that `read_everything` gives."""
    middles = mesh.points[mesh.face_points.reshape(-1, 4)].mean(axis=1)
    centres = np.zeros((mesh.cell_count, 3))
    np.add.at(centres, mesh.owner, middles / 6)
    np.add.at(centres, mesh.neighbour, middles[: len(mesh.neighbour)] / 6)
    x, y, z = np.concatenate([centres.round(6), middles[len(mesh.neighbour) :]]).T
    if kind != "by hand":
        return np.stack(FIELDS["U"](x, y, z, 0), axis=1)
    values = np.where((z == 1)[:, None], ON_TOP, INSIDE)
    slipping = np.flatnonzero((x % 1 == 0) | (y % 1 == 0))
    values[slipping, (slipping - mesh.cell_count + len(mesh.neighbour)) % 3] = 0
    return values


def numbers_in(data, encoding):
    """All that could be taken for a number, found without the reader."""
    with np.errstate(all="ignore"):
        if not encoding.binary:
            words = re.split(rb"[\s(){};]+|/\*.*?\*/|//.*", data)
            number = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
            return np.array([float(w) for w in words if number.fullmatch(w)]).astype(np.float32)
        size = encoding.scalar // 8
        windows = np.ndarray(max(len(data) - size + 1, 0), f"<f{size}", data, strides=1)
        return windows.astype(np.float32)


def assert_true_to_file(found, written, numbers):
    """A number may differ from what was written only as the file now does."""
    with np.errstate(all="ignore"):
        found, written = found.astype(np.float32), written.astype(np.float32)
        changed = found != written
        assert (np.isin(found, numbers) | np.isnan(found) & np.isnan(numbers).any())[changed].all()
    return written[changed]


def assert_values(pieces, sound, kind, data, said):
    numbers = numbers_in(data, KINDS[kind])
    # An infinite vector has no part along a slip wall, and a flipped bit may name another patch.
    if kind == "by hand" and (np.isinf(numbers).any() or re.search(rb"[xy]max \{", data)):
        return
    for (mesh, found), (whole, _) in zip(pieces, sound, strict=True):
        assert len(assert_true_to_file(mesh.points, whole.points, numbers)) <= 2
        written, cells = by_formula(whole, kind), whole.cell_count
        for patch in mesh.patches:
            faces = mesh.faces_of([patch])
            rows = cells + faces - len(whole.neighbour)
            inside = found[mesh.owner[faces]]
            # Cells' values stand in for an unknown condition, and with a note for a lost one.
            may_be_inside = any(f"no entry for patch '{patch.name}'" in note for note in said)
            if kind == "by hand":  # and zmax inherits them if its own key is lost
                own = b"; value nonuniform" if patch.name == "zmax" else b"{ type slip;"
                may_be_inside |= own not in data and patch.name != "zmin"
            is_inside = np.array_equal(found[rows], inside, equal_nan=True)
            if patch.kind == "seam" or (may_be_inside and is_inside):
                written[rows] = inside
        assert not np.isin(assert_true_to_file(found, written, numbers), numbers).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files_give_their_values_or_a_clear_error(kind, tmp_path):
    piece_of = (lambda centre: 2 * centre[0]) if "collated" in kind else None
    foam.write_case(tmp_path, foam.hexes(2), FIELDS, "0", piece_of, KINDS[kind])
    if piece_of:
        foam.collate(tmp_path)
    paths = sorted(path for path in tmp_path.rglob("*/*") if path.is_file())
    paths += [path for path in paths if path.stem == "U"] * 4
    if kind == "by hand":
        paths = [tmp_path / "0/U"]
        KINDS[kind].write(paths[0], "volVectorField", BY_HAND)
    sound = read_everything(tmp_path)
    assert_values(sound, sound, kind, BY_HAND * (kind == "by hand"), [])

    def read():
        said = []
        with remarks_to(said.append):
            return read_everything(tmp_path), said

    def check(path, result):
        pieces, said = result
        data = gzip.decompress(path.read_bytes()) if kind == "gzip" else path.read_bytes()
        assert_values(pieces, sound, kind, data, said)

    fuzz(paths, read, 60, check, ACCIDENTS)


def test_two_patches_that_damage_has_joined_are_refused(tmp_path):
    field = foam.write_case(tmp_path, foam.hexes(2), FIELDS, "0") / "0/U"
    field.write_bytes(field.read_bytes().replace(b"}\nxmin {", b""))
    with pytest.raises(InputError, match=r"0/U:\d+: one patch has two lists of values"):
        read_everything(tmp_path)


@pytest.mark.parametrize("name", ["0/U", "constant/polyMesh/points"])
def test_a_comment_that_is_never_closed_cuts_no_number_short(name, tmp_path):
    path = foam.write_case(tmp_path, foam.hexes(2), FIELDS, "0", encoding=KINDS["ascii"]) / name
    path.write_bytes(re.sub(rb"(\d\)\s*\))", rb"/*\1", path.read_bytes(), count=1))
    with pytest.raises(InputError, match=name):
        read_everything(tmp_path)
