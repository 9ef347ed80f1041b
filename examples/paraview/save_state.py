"""Saves wake.pvsm and wake.pvcc, as one would from ParaView's window.

cd examples/paraview && pvbatch save_state.py ../cases/baseline/case.foam .
"""

import sys

from paraview import servermanager
from paraview import simple as pv

case, folder = sys.argv[1:]
reader = pv.OpenFOAMReader(FileName=case)
reader.UpdatePipelineInformation()
pv.GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
plane = pv.Slice(Input=reader)
plane.SliceType.Origin, plane.SliceType.Normal = (0, 0, 1.01), (0, 0, 1)
body = pv.OpenFOAMReader(FileName=case, MeshRegions=["patch/body"])

view = pv.CreateRenderView(ViewSize=[960, 540], OrientationAxesVisibility=0)
view.UseColorPaletteForBackground, view.Background = 0, [0.12, 0.13, 0.16]
pv.AssignViewToLayout(view)
pv.ColorBy(pv.Show(body, view), None)
shown = pv.Show(plane, view)
shown.Ambient, shown.Diffuse = 1, 0
pv.ColorBy(shown, ("POINTS", "p"))
shown.RescaleTransferFunctionToDataRange()
shown.SetScalarBarVisibility(view, True)
pv.Show(pv.AnnotateTimeFilter(Input=reader), view)
pv.Render(view)
view.CameraPosition, view.CameraFocalPoint = (-3, -11, 9), (3, 0, 1)
view.CameraViewUp, view.CameraViewAngle = (0, 0, 1), 25
pv.SaveState(folder + "/wake.pvsm")

camera = servermanager.vtkSMCameraConfigurationWriter()
camera.SetRenderViewProxy(view.SMProxy)
camera.WriteConfiguration(folder + "/wake.pvcc")
