"""Draws the pictures of the how-to pages again: python docs/make_pictures.py

Those of OpenFOAM's tutorials are frames of the campaigns in examples/tutorials.
"""

import re
from pathlib import Path

from PIL import Image

import vizdask

DOCS = Path(__file__).parent
STREAKS = ("flow", "shear", "wake")  # shown as a detail, since halving would erase them
PLOTS = ("taps/p", "wake/Cp", "cp/Cp", "drag/force-along")

if __name__ == "__main__":
    output = vizdask.run(DOCS.parent / "examples/gallery.yaml", partition="local").output
    page = (DOCS / "how-to/choose-a-view.md").read_text()
    for view, variable in re.findall(r"pictures/(\w+)-(\w+)\.jpg", page):
        frames = sorted((output / view / variable).glob("*.png"))
        with Image.open(frames[len(frames) // 3]) as frame:
            half = frame.crop((240, 240, 1200, 780)) if variable in STREAKS else frame.reduce(2)
            half.save(DOCS / "pictures" / f"{view}-{variable}.jpg", quality=75)
    output = vizdask.run(DOCS.parent / "examples/plots.yaml", partition="local").output
    sheet = Image.new("RGB", (1920, 1080))
    for number, name in enumerate(PLOTS):
        with Image.open(output / f"{name}.png") as plot:
            sheet.paste(plot.reduce(2), (number % 2 * 960, number // 2 * 540))
    sheet.quantize(64).save(DOCS / "pictures/plots.png", optimize=True)
