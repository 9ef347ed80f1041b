"""Damaged Fluent, CGNS and PLOT3D files give sound meshes, or an `InputError` that names a file."""

import gzip
from pathlib import Path

import pytest

from tests.support import cgns
from tests.support.fluent import Classic, Hdf, cubes
from tests.support.fuzz import fuzz
from tests.support.plot3d import Variant
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats.cgns.steps import steps_of
from vizdask.sources.vtk.formats.cgns.tree import root_of
from vizdask.sources.vtk.loading import stored_time
from vizdask.sources.vtk.survey import survey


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
    paths = KINDS[kind](tmp_path)
    fuzz(paths, lambda: read_everything(paths[0]), 8 if "hdf" in kind else 30, megabytes=64)
