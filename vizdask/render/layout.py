"""How a frame is shared between its pictures and its annotations."""

from dataclasses import dataclass
from typing import NamedTuple

from vizdask.config.campaign.view import Arrangement
from vizdask.render.camera import Viewport

SMALLEST_ANNOTATED = (160, 90)


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Layout:
    size: tuple[int, int]
    inner: Box  # between the title and the legends
    panels: tuple[Box, ...]  # all of one size

    @property
    def viewport(self) -> Viewport:
        """A lone panel is painted in place. Several are painted apart and pasted."""
        if len(self.panels) == 1:
            return Viewport(*self.size, *self.inner)
        left, top, right, bottom = self.panels[0]
        return Viewport(right - left, bottom - top, 0, 0, right - left, bottom - top)


@dataclass(frozen=True)
class Captions:
    title: str
    legends: tuple[str, ...]
    panels: tuple[str, ...]


def text_unit(width: int, height: int) -> float:
    """The length on which text and margins scale: a pixel, at 1920 × 1080."""
    return max(min(width / 1920, height / 1080), min(0.3, height / 540))


def layout_of(
    size: tuple[int, int],
    annotations: bool,
    count: int = 1,
    arrangement: Arrangement = "columns",
    has_legend: bool = True,
) -> Layout:
    """Annotations get bands of their own, so that they never hide the flow."""
    unit = text_unit(*size) if annotations else 0
    side, top, bottom, gap, caption = (round(unit * length) for length in (40, 84, 140, 20, 44))
    inner = Box(side, top, size[0] - side, size[1] - (bottom if has_legend else side))
    if count == 1:
        return Layout(size, inner, (inner,))
    width, height = inner.right - side, inner.bottom - top
    if arrangement == "columns":
        width = (width + gap) // count - gap
        corners = [(side + panel * (width + gap), top) for panel in range(count)]
    else:
        height //= count
        corners = [(side, top + panel * height) for panel in range(count)]
    return Layout(
        size, inner, tuple(Box(x, y + caption, x + width, y + height) for x, y in corners)
    )
