"""Rasterising through VTK and EGL.

OpenGL only decides which triangle each sample sees. Values, lights and colours are worked out by
the same kernels as everywhere else, so a movie looks the same whichever device drew each part.
"""

import os
import re

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401 - registers the OpenGL classes
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints, vtkUnsignedCharArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer, vtkRenderWindow

from vizdask.arrays import Array
from vizdask.render.raster import Scene

_COLOUR_BITS = 24


class NoOpenGLError(Exception):
    pass


class OpenGLRasteriser:
    """Create and call it from one thread."""

    def __init__(self, egl_index: int) -> None:
        # VTK ignores `SetDeviceIndex`, and reads these while it constructs the window.
        os.putenv("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
        os.putenv("VTK_EGL_DEVICE_INDEX", str(egl_index))
        self._window = vtkRenderWindow()
        # VTK falls back to OSMesa silently, and rendering then crashes if that is not installed.
        if self._window.GetClassName() != "vtkEGLRenderWindow":
            raise NoOpenGLError("VTK could not open the EGL device")
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._mapper = vtkPolyDataMapper()
        self._mapper.SetColorModeToDirectScalars()
        self._mapper.SetScalarModeToUseCellData()
        self._mapper.SetVBOShiftScaleMethod(0)
        actor = vtkActor()
        actor.SetMapper(self._mapper)
        actor.GetProperty().LightingOff()
        self._renderer = vtkRenderer()
        self._renderer.GetCullers().RemoveAllItems()
        self._camera = self._renderer.GetActiveCamera()
        self._camera.SetPosition(0, 0, 0)
        self._camera.SetFocalPoint(0, 0, -1)
        self._camera.SetExplicitProjectionTransformMatrix(vtkMatrix4x4())
        self._camera.UseExplicitProjectionTransformMatrixOn()
        self._window.AddRenderer(self._renderer)
        self._window.Render()
        self._renderer.AddActor(actor)
        self._scene: Scene | None = None
        self._surface = vtkPolyData()
        self._shift: int | None = None
        found = re.search(r"renderer string:\s*(.+)", self._window.ReportCapabilities())
        if found is None:
            raise NoOpenGLError("the EGL device gave no OpenGL context")
        self.renderer_name = found[1].strip()

    def __call__(self, scene: Scene, pixels: Array, offsets: Array) -> Array:
        numbers = np.zeros((len(pixels), len(offsets)), np.int32)
        if not len(scene.triangles) or not len(pixels):
            return numbers - 1
        if scene is not self._scene:
            self._load(scene)
        for shift in range(0, len(scene.triangles).bit_length(), _COLOUR_BITS):
            self._colour_by_number(len(scene.triangles), shift)
            for sample, offset in enumerate(offsets):
                colours = self._draw(scene, offset).take(pixels)
                numbers[:, sample] |= (colours & (2**_COLOUR_BITS - 1)) << shift
        return numbers - 1

    def _load(self, scene: Scene) -> None:
        points, triangles = vtkPoints(), vtkCellArray()
        points.SetData(numpy_to_vtk(scene.screen[:, [0, 1, 3]].astype(np.float32), deep=True))
        triangles.SetData(3, numpy_to_vtk(scene.triangles.ravel(), deep=True))
        self._surface = vtkPolyData()
        self._surface.SetPoints(points)
        self._surface.SetPolys(triangles)
        self._mapper.SetInputData(self._surface)
        self._window.SetSize(scene.lens.viewport.width, scene.lens.viewport.height)
        self._scene, self._shift = scene, None

    def _colour_by_number(self, count: int, shift: int) -> None:
        """Triangles count from 1, since the background is black."""
        if shift != self._shift:
            numbers = np.arange(1, count + 1, dtype="<u4") >> shift
            colours = numbers.view(np.uint8).reshape(-1, 4)[:, :3].copy()
            self._surface.GetCellData().SetScalars(numpy_to_vtk(colours, deep=True))
            self._shift = shift

    def _draw(self, scene: Scene, offset: Array) -> Array:
        matrix = vtkMatrix4x4()
        matrix.DeepCopy(_clip_matrix(scene, offset).ravel().tolist())
        self._camera.SetExplicitProjectionTransformMatrix(matrix)
        self._window.Render()
        width, height = self._window.GetSize()
        colours = vtkUnsignedCharArray()
        self._window.GetRGBACharPixelData(0, 0, width - 1, height - 1, 1, colours, 0)
        return vtk_to_numpy(colours).view("<i4").ravel()  # type: ignore[no-any-return]


def _clip_matrix(scene: Scene, offset: Array) -> Array:
    """From (X, Y, depth, 1) to clip space. Our top row lands on OpenGL's first, its bottom one."""
    near, far = float(scene.screen[:, 3].min()), float(scene.screen[:, 3].max())
    margin = 0.01 * (far - near) + 1e-6 * max(abs(near), abs(far)) or 1.0
    near, far = near - margin, far + margin
    if scene.lens.perspective:  # W is the depth
        near = max(near, abs(far) * 1e-4)
        w, z = np.array([0, 0, 1, 0]), np.array([0, 0, far + near, -2 * far * near])
    else:
        w, z = np.array([0, 0, 0, 1]), np.array([0, 0, 2, -far - near])
    sizes = scene.lens.viewport[:2]
    x, y = ((np.eye(4)[i] + (0.5 - offset[i]) * w) * 2 / sizes[i] - w for i in range(2))
    return np.array([x, y, z / (far - near), w])
