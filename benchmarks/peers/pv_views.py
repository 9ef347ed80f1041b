"""ParaView's side: views of an OpenFOAM case as 1920×1080 PNG files.

  pvbatch pv_views.py SCENE CASE OUT --vars p              # the habit: default reader settings
  pvbatch pv_views.py SCENE CASE OUT --vars p,U,Q --tuned

--tuned reads only the arrays and patches needed, caches the mesh, keeps polyhedra whole,
interpolates to points after slicing, draws every variable at each step, and uses no anti-aliasing
and the fastest PNG level.
"""

import argparse
import functools
import json
from pathlib import Path

from paraview import simple as pv

VECTORS = {"U", "vorticity"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scene", type=lambda path: json.loads(Path(path).read_text()))
parser.add_argument("case", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--vars", required=True)
parser.add_argument("--view", default="slice", help="or several slices, which share the reader")
parser.add_argument("--lic", action="store_true", help="with streaks along U")
parser.add_argument("--baseline", type=Path, help="subtract this case's values")
parser.add_argument("--tuned", action="store_true")
parser.add_argument("--keep-polyhedra", action="store_true", help="do not split them into pyramids")
parser.add_argument("--part", default="0/1", help="I/N: draw every Nth step, starting at step I")
args = parser.parse_args()
names, views = args.vars.split(","), [args.scene["views"][name] for name in args.view.split(",")]
first, stride = map(int, args.part.split("/"))
args.out.mkdir(parents=True, exist_ok=True)


@functools.cache
def reader_of(case):
    wanted = views[0]
    layout = "Decomposed Case" if (case / "processor0").is_dir() else "Reconstructed Case"
    reader = pv.OpenFOAMReader(FileName=str(case / "case.foam"), CaseType=layout)
    reader.UpdatePipelineInformation()
    if args.tuned:
        reader.CellArrays = sorted({*names, *wanted.get("iso", ()), *(["U"] * args.lic)})
        reader.Createcelltopointfiltereddata = "iso" in wanted
        reader.Cachemesh = 1
    if args.tuned or args.keep_polyhedra:
        reader.Decomposepolyhedra = 0
    return reader


def shape_of(case, wanted):
    reader = reader_of(case)
    if "iso" in wanted:
        ((field, level),) = wanted["iso"].items()
        return pv.Contour(Input=reader, ContourBy=["POINTS", field], Isosurfaces=[level])
    if "surface" in wanted:
        reader.MeshRegions = [f"patch/{name}" for name in wanted["surface"]]
        shape = reader
    else:
        shape = pv.Slice(Input=reader)
        shape.SliceType.Origin, shape.SliceType.Normal = wanted["slice"].values()
    return pv.CellDatatoPointData(Input=shape) if args.tuned else shape


def difference(ours, theirs):
    shape = pv.MergeBlocks(Input=ours)
    terms = {name: f"mag({name})" if name in VECTORS else name for name in names}
    for name, term in terms.items():
        shape = pv.Calculator(Input=shape, ResultArrayName=f"ours_{name}", Function=term)
    shape = pv.ResampleWithDataset(
        SourceDataArrays=theirs, DestinationMesh=shape, PassPointArrays=1
    )
    for name, term in terms.items():
        shape = pv.Calculator(
            Input=shape, ResultArrayName=f"d{name}", Function=f"ours_{name}-{term}"
        )
    return shape


def colour(display, name):
    low, high = args.scene["ranges"][name]
    if args.baseline:
        name, low, high = f"d{name}", (low - high) / 4, (high - low) / 4
    pv.ColorBy(display, ("POINTS", name) + (("Magnitude",) if name in VECTORS else ()))
    table = pv.GetColorTransferFunction(name)
    table.AutomaticRescaleRangeMode = "Never"
    table.RescaleTransferFunction(low, high)


def window(camera):
    view = pv.CreateRenderView(ViewSize=[1920, 1080])
    view.UseColorPaletteForBackground, view.Background = 0, [1, 1, 1]
    view.UseFXAA, view.OrientationAxesVisibility = not args.tuned, 0
    view.CameraParallelProjection, view.CameraParallelScale = 1, camera["height"] / 2
    view.CameraPosition, view.CameraFocalPoint = camera["position"], camera["target"]
    view.CameraViewUp = camera["up"]
    return view


def show(shape, view, wanted):
    display = pv.Show(shape, view)
    if "slice" in wanted:  # unlit, so that colours match a legend
        display.Ambient, display.Diffuse = 1, 0
    if args.lic:
        display.SetRepresentationType("Surface LIC")
        display.SelectInputVectors = ["POINTS", "U"]
    return display


pv._DisableFirstRenderCameraReset()
shapes = [shape_of(args.case, wanted) for wanted in views]
if args.baseline:
    shapes = [difference(s, shape_of(args.baseline, w)) for s, w in zip(shapes, views, strict=True)]
windows, displays = [window(wanted["camera"]) for wanted in views], {}
png_options = {"CompressionLevel": "1"} if args.tuned else {}

for step, time in list(enumerate(reader_of(args.case).TimestepValues))[first::stride]:
    for index, (shape, view) in enumerate(zip(shapes, windows, strict=True)):
        shape.UpdatePipeline(time)
        view.ViewTime = time
        if index not in displays:
            displays[index] = show(shape, view, views[index])
        for name in names:
            if step == first or len(names) > 1:
                colour(displays[index], name)
            file = args.out / f"{'other_' * index}{name}_{step:06d}.png"
            pv.SaveScreenshot(str(file), view, **png_options)
