"""Says which version of ParaView this is, and how it can draw without an X server."""

import json
import os

import paraview
from vtkmodules import vtkRenderingOpenGL2

facts = {
    "version": [int(number) for number in paraview.__version__.split(".")[:2]],
    "egl": hasattr(vtkRenderingOpenGL2, "vtkEGLRenderWindow"),
    "osmesa": hasattr(vtkRenderingOpenGL2, "vtkOSOpenGLRenderWindow"),
}
os.write(1, ("\nvizdask: " + json.dumps(facts) + "\n").encode())
