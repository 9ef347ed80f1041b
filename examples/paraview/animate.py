"""Streamlines past the pillar, coloured by the variable that vizdask asks for."""

import json
import os
from pathlib import Path

from paraview import simple as pv

job = json.loads(Path(os.environ["VIZDASK_JOB"]).read_text())
case = {"FileName": job["case_file"], "CaseType": job["case_type"]}
flow = pv.OpenFOAMReader(**case)
body = pv.OpenFOAMReader(**case)
flow.UpdatePipelineInformation()
body.UpdatePipelineInformation()
body.MeshRegions = ["patch/body"]
lines = pv.StreamTracer(Input=pv.MergeBlocks(Input=flow), Vectors=["POINTS", "U"], SeedType="Line")
lines.SeedType.Point1, lines.SeedType.Point2 = (-2, -1.5, 1.01), (-2, 1.5, 1.01)
lines.SeedType.Resolution, lines.MaximumStreamlineLength = 60, 12

view = pv.CreateRenderView(ViewSize=job["size"], OrientationAxesVisibility=0)
pv.ColorBy(pv.Show(body, view), None)
shown = pv.Show(pv.Tube(Input=lines, Radius=0.02), view)
pv.ColorBy(shown, ("POINTS", job["variable"]))
shown.SetScalarBarVisibility(view, True)
colours = pv.GetColorTransferFunction(job["variable"])
colours.AutomaticRescaleRangeMode = "Never"
colours.RescaleTransferFunction(*job["range"])
pv.Render(view)
view.CameraPosition, view.CameraFocalPoint = (-3, -11, 9), (3, 0, 1)
view.CameraViewUp, view.CameraViewAngle = (0, 0, 1), 25

for frame in job["frames"]:
    view.ViewTime = frame["time"]
    pv.SaveScreenshot(frame["file"], view, ImageResolution=job["size"])
