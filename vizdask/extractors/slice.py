"""A plane through the mesh."""

from typing import TYPE_CHECKING

import numpy as np

from vizdask.config.campaign.view import View
from vizdask.extractors import Progress, ViewSpec

if TYPE_CHECKING:
    from vizdask.extractors.shapes import Shape

IS_LIT = False  # so that its colours match the legend
IF_EMPTY = "the plane cuts no cell of {}. Move it into the mesh."


def title(view: View) -> str:
    ((origin, normal),) = view.planes()
    axes = np.flatnonzero(normal)
    if len(axes) == 1:
        return f"slice at {'xyz'[axes[0]]} = {origin[axes[0]]:g}"
    return f"slice through ({', '.join(f'{value:g}' for value in origin)})"


def shape(subject: ViewSpec, smooth: bool, progress: Progress) -> "Shape | None":
    from vizdask.extractors.shapes import slice_shape

    return slice_shape(subject.case, np.array(subject.view.planes(), float), smooth, progress)
