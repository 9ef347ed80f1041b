"""Says which version of ParaView this is, and how it can draw without an X server."""

import ctypes
import json
import os

import paraview
from vtkmodules import vtkRenderingOpenGL2


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


version = [int(number) for number in paraview.__version__.split(".")[:2]]
egl = hasattr(vtkRenderingOpenGL2, "vtkEGLRenderWindow")
osmesa = hasattr(vtkRenderingOpenGL2, "vtkOSOpenGLRenderWindow")
if version >= [6, 0]:  # it has these classes in any case, and looks for their libraries late
    egl = egl and (loads("libEGL.so.1") or loads("libEGL.so"))
    if osmesa:
        # A new window loads OSMesa, from wherever ParaView keeps it. Only drawing could crash.
        window = vtkRenderingOpenGL2.vtkOSOpenGLRenderWindow()
        osmesa = hasattr(ctypes.CDLL(None), "OSMesaCreateContext")
facts = {"version": version, "egl": egl, "osmesa": osmesa}
os.write(1, ("\nvizdask: " + json.dumps(facts) + "\n").encode())
