"""A slice with a plane for each frame."""

from vizdask.config.campaign.layer import Layer
from vizdask.extractors.slice import extractor

__all__ = ["extractor", "title"]


def title(view: Layer) -> str:
    return "sweep"
