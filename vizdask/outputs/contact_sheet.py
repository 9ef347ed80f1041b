"""Many small frames on one sheet."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from vizdask.render.annotate.font import FAINT_INK, INK, font

_PAPER, _BLANK, _ALARM = (232, 234, 238), (250, 238, 236), (170, 40, 30)
_GAP, _CAPTION, _HEADING = 16, 30, 44
_MOST_COLUMNS = 6


def contact_sheet(
    heading: str, frames: Sequence[tuple[str, Path | None]], size: tuple[int, int]
) -> Image.Image:
    """Each frame under its name. One without a file has failed."""
    columns = min(math.ceil(math.sqrt(len(frames) * size[1] / size[0] * 1.5)), _MOST_COLUMNS)
    width, height = size[0] + _GAP, size[1] + _CAPTION + _GAP
    rows = math.ceil(len(frames) / columns)
    across = max(columns * width, math.ceil(font(13).getlength(heading)) + _GAP) + _GAP
    sheet = Image.new("RGB", (across, rows * height + _HEADING), _PAPER)
    draw = ImageDraw.Draw(sheet)
    draw.text((_GAP, _HEADING / 2), heading, FAINT_INK, font(13), "lm")
    for index, (name, path) in enumerate(frames):
        left, top = _GAP + index % columns * width, _HEADING + index // columns * height + _CAPTION
        draw.text((left, top - 8), name, INK, font(17), "ls")
        if path is None:
            draw.rectangle((left, top, left + size[0] - 1, top + size[1] - 1), _BLANK)
            draw.text((left + size[0] / 2, top + size[1] / 2), "failed", _ALARM, font(24), "mm")
        else:
            with Image.open(path) as frame:
                sheet.paste(frame, (left, top))
    return sheet
