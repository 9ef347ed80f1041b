"""A slice with a plane for each frame."""

from vizdask.config.campaign.view import View
from vizdask.extractors.slice import IF_EMPTY, IS_LIT, shape

__all__ = ["IF_EMPTY", "IS_LIT", "shape", "title"]


def title(view: View) -> str:
    return "sweep"
