"""How a frame is shared between the picture and its annotations."""

from vizdask.render.camera import Viewport

SMALLEST_ANNOTATED = (160, 90)


def text_unit(width: int, height: int) -> float:
    """The length on which text and margins scale: a pixel, at 1920 × 1080."""
    return max(min(width / 1920, height / 1080), min(0.3, height / 540))


def viewport_of(size: tuple[int, int], annotations: bool) -> Viewport:
    """Annotations get bands of their own, so that they never hide the flow."""
    width, height = size
    if not annotations:
        return Viewport(width, height, 0, 0, width, height)
    side, top, bottom = (round(text_unit(*size) * length) for length in (40, 84, 140))
    return Viewport(width, height, side, top, width - side, height - bottom)
