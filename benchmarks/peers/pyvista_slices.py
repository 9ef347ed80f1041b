"""PyVista's side: one actor whose values are swapped, every variable at each step.

python pyvista_slices.py CASE OUT I/N     # every Nth step, starting at step I
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyvista as pv
from PIL import Image

RANGES = json.loads(Path(__file__).with_name("pillar.json").read_text())["ranges"]
case, out = Path(sys.argv[1]), Path(sys.argv[2])
first, stride = map(int, sys.argv[3].split("/"))
out.mkdir(parents=True, exist_ok=True)

reader = pv.OpenFOAMReader(case / "case.foam")
reader.cell_to_point_creation = False
reader.disable_all_patch_arrays()
reader.enable_patch_array("internalMesh")
reader.disable_all_cell_arrays()
for name in RANGES:
    reader.enable_cell_array(name)

plotter = pv.Plotter(off_screen=True, window_size=(1920, 1080))
plotter.disable_anti_aliasing()
plotter.enable_parallel_projection()
plotter.camera_position = [(3, 0, 20), (3, 0, 1), (0, 1, 0)]
plotter.camera.parallel_scale = 3.375
shown = actor = None

for step, time in list(enumerate(reader.time_values))[first::stride]:
    reader.set_active_time_value(time)
    plane = reader.read()["internalMesh"].slice("z", (0, 0, 1.01)).cell_data_to_point_data()
    if shown is None:
        shown = pv.PolyData(plane.points, plane.faces)
        shown["value"] = np.zeros(plane.n_points, "f4")
        options = {"lighting": False, "show_scalar_bar": False, "reset_camera": False}
        actor = plotter.add_mesh(shown, cmap="coolwarm", **options)
        plotter.show(auto_close=False)
    for name, limits in RANGES.items():
        values = plane[name]
        shown["value"][:] = values if values.ndim == 1 else np.linalg.norm(values, axis=1)
        actor.mapper.scalar_range = limits
        plotter.render()
        Image.fromarray(plotter.image).save(out / f"{name}_{step:06d}.png", compress_level=1)
