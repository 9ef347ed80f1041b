"""The projects in `v1/`: a campaign, its cases, and the output folder that the release left.

Nothing in this folder may import vizdask's private modules, since it must outlive them.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from decimal import Decimal
from pathlib import Path

import av
import numpy as np

from tests.support import foam

V1 = Path(__file__).with_name("v1")
LICENCE_KEY = "made-up-7f3a9c41"
SIDE = 32  # of every picture


def pressure(x, y, t, level=0):
    return x + 2 * y + t + level


def speed(x, t):
    return 5 * (x + t)


def write_case(path, times, level=0, ranks=1):
    """A unit cube. Its fields are linear, so any sound interpolation is exact in its middle."""
    fields = {
        "p": lambda x, y, z, t: pressure(x, y, t, level),
        "U": lambda x, y, z, t: (0.6 * speed(x, t), 0.8 * speed(x, t), 0),
    }
    piece_of = (lambda centre: ranks * centre[0]) if ranks > 1 else None
    return foam.write_case(path, foam.hexes(4, 4, 2), fields, map(str, times), piece_of)


def purge(case, times):
    """As the solver's `purgeWrite` does."""
    for piece in list(case.glob("processor*")) or [case]:
        for time in times:
            shutil.rmtree(piece / str(time))


def unpack(name, folder):
    """Receipts hold times in nanoseconds, of which `tarfile` keeps only a float's digits."""
    with tarfile.open(V1 / f"{name}.tar.xz") as archive:
        for member in archive:
            path = folder / member.name
            if member.isdir():
                path.mkdir(parents=True)
            else:
                path.write_bytes(archive.extractfile(member).read())
                path.chmod(member.mode)
                os.utime(path, ns=(int(Decimal(member.pax_headers["mtime"]) * 10**9),) * 2)
    return folder / name


def vizdask(project, *arguments):
    """What the command prints. It must succeed."""
    command = [sys.executable, "-m", "vizdask", *map(str, arguments)]
    done = subprocess.run(command, cwd=project, text=True, capture_output=True, timeout=240)
    printed = done.stdout + done.stderr
    assert done.returncode == 0 and "Traceback" not in printed, printed
    return done.stdout if "--json" in arguments else printed


def as_json(project, *arguments):
    return json.loads(vizdask(project, *arguments, "--json"))


def run(project, *arguments):
    return vizdask(project, "run", "--interface", "lo", *arguments)


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def outputs(out):
    """Frames, movies and what commands wrote, where the manual puts them."""
    views = (p for p in out.iterdir() if p.is_dir() and p.name not in (".vizdask", "set-aside"))
    return sorted(path for view in views for path in files_under(view))


def movie_frames(path):
    with av.open(str(path)) as movie:
        return np.array([frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)])
