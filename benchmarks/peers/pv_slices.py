"""ParaView's side: slices of an OpenFOAM case as 1920×1080 PNG files.

  pvbatch pv_slices.py CASE OUT --vars p                # the habit: default reader settings
  pvbatch pv_slices.py CASE OUT --vars p,U,Q --tuned

--tuned reads only the arrays needed, caches the mesh, interpolates to points after slicing,
draws every variable at each step, and uses no anti-aliasing and the fastest PNG level.
"""

import argparse
import json
from pathlib import Path

from paraview import simple as pv

RANGES = json.loads(Path(__file__).with_name("ranges.json").read_text())
VECTORS = {"U", "vorticity"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("case", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--vars", required=True)
parser.add_argument("--tuned", action="store_true")
parser.add_argument("--keep-polyhedra", action="store_true", help="do not split them into pyramids")
parser.add_argument("--part", default="0/1", help="I/N: draw every Nth step, starting at step I")
args = parser.parse_args()
names = args.vars.split(",")
first, stride = map(int, args.part.split("/"))
args.out.mkdir(parents=True, exist_ok=True)

reader = pv.OpenFOAMReader(FileName=str(args.case / "case.foam"), CaseType="Reconstructed Case")
reader.UpdatePipelineInformation()
if args.tuned:
    reader.CellArrays = names
    reader.Createcelltopointfiltereddata = 0
    reader.Cachemesh = 1
if args.tuned or args.keep_polyhedra:
    reader.Decomposepolyhedra = 0
shown = pv.Slice(Input=reader)
shown.SliceType.Origin, shown.SliceType.Normal = (0, 0, 1.01), (0, 0, 1)
if args.tuned:
    shown = pv.CellDatatoPointData(Input=shown)

view = pv.CreateRenderView(ViewSize=[1920, 1080], OrientationAxesVisibility=0)
view.UseColorPaletteForBackground, view.Background = 0, [1, 1, 1]
view.UseFXAA = not args.tuned
pv._DisableFirstRenderCameraReset()
view.CameraParallelProjection, view.CameraParallelScale = 1, 3.375
view.CameraPosition, view.CameraFocalPoint, view.CameraViewUp = (3, 0, 20), (3, 0, 1), (0, 1, 0)
png_options = {"CompressionLevel": "1"} if args.tuned else {}
display = None

for step, time in list(enumerate(reader.TimestepValues))[first::stride]:
    shown.UpdatePipeline(time)
    view.ViewTime = time
    for name in names:
        if display is None:
            display = pv.Show(shown, view)
            display.Ambient, display.Diffuse = 1, 0  # unlit, so that colours match a legend
        if step == first or len(names) > 1:
            pv.ColorBy(display, ("POINTS", name) + (("Magnitude",) if name in VECTORS else ()))
            table = pv.GetColorTransferFunction(name)
            table.AutomaticRescaleRangeMode = "Never"
            table.RescaleTransferFunction(*RANGES[name])
        pv.SaveScreenshot(str(args.out / f"{name}_{step:06d}.png"), view, **png_options)
