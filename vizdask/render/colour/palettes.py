"""Colour maps by name, or from a file of ParaView's presets."""

import functools
import re
from pathlib import Path

import numpy as np
from PIL import ImageColor

from vizdask.config.paths import with_home
from vizdask.errors import suggest
from vizdask.render.colour.presets import preset_colours

DEFAULT = "coolwarm"
LEVELS = 256
BACKGROUND = (255, 255, 255)

Colour = tuple[int, int, int]

# Where libraries disagree about a name, ParaView users expect ParaView's.
_PREFERRED = {"coolwarm": "paraview:coolwarm"}
_PRESET = re.compile(r"(?P<file>.*?\.json)(?:#(?P<name>.*))?", re.IGNORECASE | re.DOTALL)


def palette(name: str, folder: Path) -> bytes:
    """`LEVELS` RGB triples, from low to high. Raises `ValueError` for an unknown name.

    `maps.json` and `maps.json#Preset name` are looked for in `folder`.
    """
    if not (preset := _PRESET.fullmatch(name)):
        return _named(name)
    colours = preset_colours(folder / with_home(preset["file"]), preset["name"], LEVELS)
    return bytes(np.round(255 * colours.clip(0, 1)).astype(np.uint8).tobytes())


def plain_colour(text: str) -> Colour | None:
    """By its name or notation in CSS. None if it is not one."""
    try:
        red, green, blue, *opacity = ImageColor.getrgb(text.strip())
    except ValueError:
        return None
    return None if opacity or max(red, green, blue) > 255 else (red, green, blue)


@functools.cache
def _named(name: str) -> bytes:
    import cmap  # slow to import, and only planning needs it

    base, reverse = _folded(name).removesuffix("_r"), _folded(name).endswith("_r")
    catalog = cmap.Catalog()
    known = {_folded(key): key for key in (*catalog.short_keys(), *catalog.namespaced_keys())}
    if base not in known:
        raise ValueError(f"unknown colour map '{name}'. {suggest(name, catalog.short_keys())}")
    qualified = _PREFERRED.get(base) or catalog.resolve(known[base])  # a bare name logs a warning
    colours = cmap.Colormap(qualified)(np.linspace(0, 1, LEVELS), N=LEVELS)
    table = np.round(255 * colours[:, :3]).astype(np.uint8)
    return (table[::-1] if reverse else table).tobytes()


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")
