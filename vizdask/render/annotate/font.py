"""The one font, and its colours."""

import functools
from pathlib import Path

from PIL import ImageFont

INK, FAINT_INK = (28, 32, 38), (84, 90, 98)
LIGHT_INKS = (240, 242, 245), (178, 184, 192)  # for a dark background

_FONT = Path(__file__).parent / "fonts" / "DejaVuSans.ttf"


@functools.lru_cache(maxsize=16)
def font(size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(_FONT), max(size, 4), layout_engine=ImageFont.Layout.BASIC)
