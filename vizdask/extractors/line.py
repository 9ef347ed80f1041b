"""Evenly spaced probes."""

from typing import cast

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.plots import Line
from vizdask.config.campaign.view import View
from vizdask.extractors import Extractor, ViewNames
from vizdask.extractors.probes import Probes
from vizdask.extractors.streamlines import in_words


def title(view: Layer) -> str:
    return f"line from {in_words(_line(view).start)} to {in_words(_line(view).end)}"


def extractor(view: Layer, names: ViewNames) -> Extractor:
    return Probes.of(_line(view).positions(), view)


def _line(view: Layer) -> Line:
    return cast(Line, cast(View, view).line)
