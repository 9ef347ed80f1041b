"""Patches of the boundary."""

from typing import TYPE_CHECKING

from vizdask.config.campaign.view import View
from vizdask.extractors import Progress, ViewSpec

if TYPE_CHECKING:
    from vizdask.extractors.shapes import Shape

IS_LIT = True
IF_EMPTY = "these patches have no faces in {}. Choose others."


def title(view: View) -> str:
    return "surface" if view.surface == ("*",) else ", ".join(view.surface or ())


def shape(subject: ViewSpec, smooth: bool, progress: Progress) -> "Shape | None":
    from vizdask.extractors.shapes import surface_shape

    return surface_shape(subject.case, subject.patches, smooth, progress)
