"""ParaView's side of a scene: walls, a translucent iso-surface of Q, and streamlines as tubes.

  pvbatch pv_scene.py SCENES CASE OUT --view scene

It is tuned as in pv_views.py, and orders the translucent layer by depth peeling. Q is computed from
U. --finest spends time on the picture instead: smooth normals, anti-aliasing, ambient occlusion and
legends.
"""

import argparse
import json
from pathlib import Path

from paraview import simple as pv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenes", type=lambda path: json.loads(Path(path).read_text()))
parser.add_argument("case", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--view", default="scene")
parser.add_argument("--finest", action="store_true")
parser.add_argument("--part", default="0/1", help="I/N: draw every Nth step, starting at step I")
args = parser.parse_args()
scene, (first, stride) = args.scenes["views"][args.view], map(int, args.part.split("/"))
walls, vortices, lines = scene["layers"]
args.out.mkdir(parents=True, exist_ok=True)


def read(regions, field):
    reader = pv.OpenFOAMReader(FileName=str(args.case / "case.foam"))
    reader.UpdatePipelineInformation()
    reader.MeshRegions, reader.CellArrays = regions, [field]
    reader.Cachemesh, reader.Decomposepolyhedra = 1, 0
    return reader


def show(shape, layer):
    if box := layer.get("clip"):
        shape = pv.Clip(Input=shape, ClipType="Box", Invert=1)
        shape.ClipType.Position = [low for low, _ in box.values()]
        shape.ClipType.Length = [high - low for low, high in box.values()]
    if "mirror" in scene:
        shape = pv.Reflect(Input=shape, Plane=scene["mirror"].upper())
    if args.finest and layer is walls:
        shape = pv.GenerateSurfaceNormals(Input=pv.ExtractSurface(Input=shape))
    display = pv.Show(shape, view)
    display.Opacity, display.Specular = layer.get("opacity", 1), 0.3 * args.finest
    if (name := layer["color"]) not in args.scenes["ranges"]:
        display.ColorArrayName = ["POINTS", ""]
        return
    pv.ColorBy(display, ("POINTS", name) + (("Magnitude",) if name == "U" else ()))
    table = pv.GetColorTransferFunction(name)
    table.AutomaticRescaleRangeMode = "Never"
    table.RescaleTransferFunction(*args.scenes["ranges"][name])
    if args.finest:
        display.SetScalarBarVisibility(view, True)
        legend = pv.GetScalarBar(table, view)
        legend.TitleColor = legend.LabelColor = [0, 0, 0]


pv._DisableFirstRenderCameraReset()
view, camera = pv.CreateRenderView(ViewSize=[1920, 1080]), scene["camera"]
view.UseColorPaletteForBackground, view.Background = 0, [1, 1, 1]
view.UseFXAA, view.UseAmbientOcclusion, view.OrientationAxesVisibility = args.finest, args.finest, 0
view.CameraPosition, view.CameraFocalPoint = camera["position"], camera["target"]
view.CameraViewUp, view.CameraViewAngle = camera["up"], camera["angle"]

flow = read(["internalMesh"], "U")
gradient = pv.Gradient(Input=flow, ScalarArray=["POINTS", "U"], ComputeGradient=0)
gradient.ComputeQCriterion, gradient.QCriterionArrayName, gradient.FasterApproximation = 1, "q", 1
tracer = pv.StreamTracer(Input=flow, SeedType="Line", Vectors=["POINTS", "U"])
tracer.SeedType.Point1, tracer.SeedType.Point2 = lines["seeds"]["from"], lines["seeds"]["to"]
tracer.SeedType.Resolution, tracer.ComputeVorticity = lines["seeds"]["count"] - 1, 0
tracer.MaximumStreamlineLength = lines["length"]

show(read(args.scenes["regions"], walls["color"]), walls)
levels = list(vortices["iso"].values())
show(pv.Contour(Input=gradient, ContourBy=["POINTS", "q"], Isosurfaces=levels), vortices)
show(pv.Tube(Input=tracer, Radius=lines["radius"]), lines)

png_options = {} if args.finest else {"CompressionLevel": "1"}
for step, time in list(enumerate(flow.TimestepValues or [0]))[first::stride]:
    view.ViewTime = time
    pv.SaveScreenshot(str(args.out / f"scene_{step:06d}.png"), view, **png_options)
