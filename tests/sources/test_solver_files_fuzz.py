"""Damaged Fluent, CGNS and PLOT3D files give sound meshes, or an `InputError` that names a file.

FUZZ_ROUNDS=5000 makes a long run.
"""

import gzip
import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tests.support import cgns
from tests.support.fluent import Classic, Hdf, cubes
from tests.support.parsed import damage
from tests.support.plot3d import Variant
from vizdask.errors import InputError
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats.cgns.steps import steps_of
from vizdask.sources.vtk.formats.cgns.tree import root_of
from vizdask.sources.vtk.loading import stored_time
from vizdask.sources.vtk.survey import survey

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "30"))
WORDS = [*'()"*- 0', "7fffffff", "99999999999", "\n(13 (5 1 ffffff 3 0)(", "1e999", "9999999*"]


def fluent(writer, shape=(3, 2, 2)):
    def write(folder):
        mesh = cubes(shape, refined=[(0,) * len(shape)])
        return [writer.case(folder / "a", mesh), writer.data(folder / "a", mesh, 1)]

    return write


def plot3d(variant):
    return lambda folder: [
        variant.grid(folder / "a.x"),
        variant.solution(folder / "a.q"),
        variant.functions(folder / "a.f"),
    ]


def adf(folder):
    packed = Path(__file__).with_name("written") / "turning.cgns.gz"
    (folder / "a.cgns").write_bytes(gzip.decompress(packed.read_bytes()))
    return [folder / "a.cgns"]


KINDS = {
    "fluent text": fluent(Classic(0, is_mixed=True)),
    "fluent binary": fluent(Classic(32, is_mixed=True)),
    "fluent 2D": fluent(Classic(), (3, 2)),
    "fluent gzip": fluent(Classic(ending=".gz")),
    "fluent hdf": fluent(Hdf()),
    "plot3d records": plot3d(Variant(by_planes=True, has_blanks=True, is_overflow=True)),
    "plot3d plain": plot3d(Variant("f4", ">", 0)),
    "plot3d text": plot3d(Variant("text")),
    "cgns adf": adf,
    "cgns hdf": lambda folder: [cgns.turning(folder / "a.cgns")],
}


def walk(node, level=0):
    node.data()
    for child in node.children.values() if level < 5 else ():
        walk(child, level + 1)


def read_everything(path):
    """A survey checks each label that kernels rely on. VTK's part of CGNS has its own guard."""
    if path.suffix == ".cgns":
        with root_of(path) as root:
            steps_of(root)
            walk(root)
    else:
        stored_time(DataFile(path))
        survey(DataFile(path))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # damaged numbers overflow
@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files_are_read_or_named(kind, tmp_path):
    paths, refused = KINDS[kind](tmp_path), 0
    read_everything(paths[0])
    random = np.random.default_rng(list(KINDS).index(kind))
    for turn in range(rounds := ROUNDS // 4 if "hdf" in kind else ROUNDS):
        path = paths[turn % len(paths)]
        whole = path.read_bytes()
        if "gzip" in kind and random.integers(2):
            path.write_bytes(gzip.compress(damage(gzip.decompress(whole), random, WORDS)))
        else:
            path.write_bytes(damage(whole, random, WORDS))
        os.utime(path, ns=(turn, turn))  # a new version, however fast the rounds go
        started = time.process_time()
        tracemalloc.start()
        try:
            read_everything(paths[0])
        except InputError as error:
            refused += str(error).startswith(str(tmp_path)) or pytest.fail(f"no file in: {error}")
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 64 * 2**20
        assert time.process_time() - started < 5
        path.write_bytes(whole)
    assert 0 < refused <= rounds
