"""Pictures that users' programs have drawn, in any format and size."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from vizdask._util.arrays import Array


def open_picture(file: Path) -> Image.Image | None:
    """None if it is cut short, or is no picture."""
    content = file.read_bytes()  # a fault of the file system is no damage
    try:
        image = Image.open(io.BytesIO(content))
        image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
    return image


def on_white(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def fitted(image: Image.Image, size: tuple[int, int]) -> Array:
    """Its pixels, centred on white, and shrunk if it is too large."""
    image, canvas = on_white(image), Image.new("RGBA", size, "white")
    image.thumbnail(size)
    canvas.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
    return np.array(canvas)
