"""Reading a result in this process, and checking it against the formulas that were written."""

import os
import time
import tracemalloc

import numpy as np
import pytest

from tests.support.formats import measure, scalar
from vizdask.errors import InputError
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.loading import load, timeline
from vizdask.sources.vtk.meshing import mesh_of

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
_WORDS = [*'"#*=,()[]-.\n\0', "99999999999", "2000000000*", "nan", "\nZONE ", "\npart\n"]


def blocks(path, step=0):
    return [block for block in load(DataFile(path, step=step), None) if block.data is not None]


def times(path):
    return list(timeline(DataFile(path)).times)


def points(block):
    return cells_of(block).points


def centres(block):
    cells = cells_of(block)
    sums = np.add.reduceat(cells.points[cells.corners.items], cells.corners.offsets[:-1])
    return sums / cells.corners.sizes[:, None]


def volumes(block):
    sizes, _, gaps = measure(mesh_of(cells_of(block), "", (), "other").solid())
    np.testing.assert_allclose(gaps, 0, atol=1e-9)
    return sizes


def assert_field(block, name, time=0.0, formula=scalar, rtol=1e-6):
    association = block.fields()[name].association
    where = centres(block) if association == "cell" else points(block)
    found = block.values(name, association)
    np.testing.assert_allclose(found.ravel(), formula(where, time).ravel(), rtol, 10 * rtol)


def damage(whole, random, words=_WORDS):
    data, place = bytearray(whole), random.integers(len(whole))
    place //= random.choice([1, 8])  # headers matter most
    match random.integers(6):
        case 0:
            del data[place:]
        case 1:
            del data[place : place + random.integers(1, 20)]
        case 2:
            data[place:place] = words[random.integers(len(words))].encode()
        case 3:
            place -= place % 4
            data[place : place + 4] = np.int32(random.choice([-2, -1, 0, 7, 2**31 - 1])).tobytes()
        case _:
            data[place] ^= 1 << random.integers(8)
    return bytes(data)


def read_all(path):
    format = format_of(path)
    format.stored_time(path)
    for step in range(max(len(times(path)), 1))[-4:]:
        data_file = DataFile(path, step=step)
        format.files(data_file, None)
        format.check(data_file, "p")
        for block in blocks(path, step):
            cells_of(block)
            for name, info in block.fields().items():
                block.values(name, info.association)


def fuzz(path, seed, read=read_all):
    """Damages each file of the folder in turn. Only an `InputError` that names a file may come."""
    read(path)
    paths, random, refused = sorted(path.parent.iterdir()), np.random.default_rng(seed), 0
    for turn in range(ROUNDS):
        victim = paths[turn % len(paths)]
        whole = victim.read_bytes()
        victim.write_bytes(damage(whole, random))
        os.utime(victim, ns=(0, 2 * turn))  # or else a coarse clock hides the change
        started = time.process_time()
        tracemalloc.start()
        try:
            read(path)
        except InputError as error:
            refused += str(error).startswith("/") or pytest.fail(f"no file in: {error}")
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 8 * 2**20
        assert time.process_time() - started < 2
        victim.write_bytes(whole)
        os.utime(victim, ns=(0, 2 * turn + 1))
    assert 0 < refused < ROUNDS
