"""Colour maps from the JSON files that ParaView's preset dialog exports."""

import functools
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import suggest

# ParaView's names, folded, and the numbers that `vtkColorTransferFunction` gives them.
_SPACES = {"rgb": 0, "hsv": 1, "lab": 2, "diverging": 3, "lab/ciede2000": 4, "step": 5, "prolab": 6}
_SPACES["cielab"] = 0  # one of ParaView's own presets says this, and ParaView takes it for RGB
_MARKS = {"RGBPoints", "IndexedColors"}
# ParaView's parser allows comments and trailing commas, and its own presets have had both.
_BEYOND_JSON = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[]}])', re.DOTALL)


def preset_colours(path: Path, name: str | None, levels: int) -> Array:
    """(levels, 3) values from 0 to 1, over the preset's own span. Raises `ValueError`."""
    preset = _choose(_read(path), name, path)
    where = f"preset '{preset.get('Name', '')}' of {path}"
    if "RGBPoints" not in preset:
        raise ValueError(f"{where} has no 'RGBPoints': it colours categories. Choose another.")
    space = str(preset.get("ColorSpace", "RGB")).lower()
    if space not in _SPACES:
        raise ValueError(f"{where} has the colour space '{space}'. {suggest(space, _SPACES)}")
    if not _are_points(points := preset["RGBPoints"]):
        raise ValueError(
            f"{where} is damaged: 'RGBPoints' must list two or more points as value, red, green, "
            "blue, with colours from 0 to 1. Export it from ParaView again."
        )
    return _interpolate(tuple(points), space, preset.get("HSVWrap") == 1, levels)


@functools.cache  # Lab/CIEDE2000 takes seconds
def _interpolate(points: tuple[float, ...], space: str, wraps: bool, levels: int) -> Array:
    from vtkmodules.vtkRenderingCore import vtkColorTransferFunction  # ParaView's own arithmetic

    function = vtkColorTransferFunction()
    function.SetColorSpace(_SPACES[space])
    if function.GetColorSpace() != _SPACES[space]:
        raise ValueError(f"the colour space '{space}' needs a newer VTK. Upgrade it.")
    function.SetHSVWrap(wraps)
    function.AllowDuplicateScalarsOn()  # two points at one value make a sharp step
    for start in range(0, len(points), 4):
        function.AddRGBPoint(*points[start : start + 4])
    return np.array([function.GetColor(x) for x in np.linspace(*function.GetRange(), levels)])


def _read(path: Path) -> list[dict[str, Any]]:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        found = json.loads(_BEYOND_JSON.sub(_string_or_blank, text))
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{path}:{error.lineno} is not JSON ({error.msg}). Export it from ParaView again."
        ) from None
    presets = found if isinstance(found, list) else [found]
    if not presets or not all(isinstance(p, dict) and p.keys() & _MARKS for p in presets):
        raise ValueError(f"{path} holds no colour maps. Export one from ParaView's Choose Preset.")
    return presets


def _string_or_blank(match: re.Match[str]) -> str:
    return match[1] or "\n" * match[0].count("\n")


def _choose(presets: list[dict[str, Any]], name: str | None, path: Path) -> dict[str, Any]:
    names = [str(preset.get("Name", "")) for preset in presets]
    if name is None and len(presets) > 1:
        raise ValueError(
            f"{path} holds {len(presets)} colour maps. Name one, like '{path.name}#{names[0]}'."
        )
    if name is not None and name not in names:
        raise ValueError(f"{path} has no colour map '{name}'. {suggest(name, names)}")
    return presets[0 if name is None else names.index(name)]


def _are_points(points: Any) -> bool:
    if not isinstance(points, list) or len(points) % 4:
        return False
    if not all(isinstance(number, int | float) and math.isfinite(number) for number in points):
        return False
    colours = [number for index, number in enumerate(points) if index % 4]
    return len(set(points[::4])) > 1 and all(-0.01 <= colour <= 1.01 for colour in colours)
