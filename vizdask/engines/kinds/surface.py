"""Patches of the boundary."""

from typing import TYPE_CHECKING

from vizdask.campaign.view import View
from vizdask.engines.kinds import Progress
from vizdask.engines.specs import Subject

if TYPE_CHECKING:
    from vizdask.render.shapes import Shape

IS_LIT = True
IF_EMPTY = "these patches have no faces in {}. Choose others."


def title(view: View) -> str:
    return "surface" if view.surface == ("*",) else ", ".join(view.surface or ())


def shape(subject: Subject, smooth: bool, progress: Progress) -> "Shape | None":
    from vizdask.render.shapes import surface_shape

    return surface_shape(subject.case, subject.patches, smooth, progress)
