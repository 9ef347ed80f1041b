"""A slice with a plane for each frame."""

from vizdask.config.campaign.view import View
from vizdask.extractors.slice import extractor

__all__ = ["extractor", "title"]


def title(view: View) -> str:
    return "sweep"
