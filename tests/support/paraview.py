"""The real pvbatch, run as a user would run it, and scripts that stand in for other builds."""

import itertools
import os
import subprocess
import sys
import textwrap

import numpy as np
from PIL import Image

from tests.support.campaigns import EXAMPLES

EXAMPLE = EXAMPLES / "paraview"

_displays = itertools.count(200 + os.getpid() % 700)


def by_hand(folder, code, *arguments):
    """`code` is a script's path, or its text with `paraview.simple` imported."""
    if isinstance(code, str):
        head = "import json, sys\nfrom paraview.simple import *\n"
        (folder / "by_hand.py").write_text(head + textwrap.dedent(code))
        code = folder / "by_hand.py"
    server = ["xvfb-run", "-n", str(next(_displays)), "-a", "-s", "-screen 0 1280x720x24 -noreset"]
    command = [*server, "pvbatch", code, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr


def picture(path):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def stand_in(path, version="5.11.0", windows=("EGL",)):
    """A pvbatch without ParaView: it runs scripts on our Python, and tells them its options."""
    modules = path.parent / f"{path.name}-modules"
    (modules / "vtkmodules").mkdir(parents=True)
    (modules / "paraview.py").write_text(f"__version__ = {version!r}")
    (modules / "vtkmodules/__init__.py").touch()
    classes = "".join(f"vtk{kind}RenderWindow = object\n" for kind in windows)
    (modules / "vtkmodules/vtkRenderingOpenGL2.py").write_text(classes)
    path.write_text(
        "#!/bin/sh\nOPTIONS=\n"
        'while [ "${1#--}" != "$1" ]; do OPTIONS="$OPTIONS $1"; shift; done\n'
        f'OPTIONS=$OPTIONS PYTHONPATH="{modules}" exec "{sys.executable}" "$@"\n'
    )
    path.chmod(0o755)
    return path
