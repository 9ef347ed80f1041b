"""The words on a frame: where a sweep stands, and which cases it compares."""

import math

import numpy as np

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.view import View
from vizdask.extractors import kind_of
from vizdask.planning.cases.inputs import Inputs


def of_shapes(view: View) -> str:
    """A scene's patches go without saying, if it shows more."""
    shapes = [layer for layer in view.shapes if not layer.surface] or view.shapes
    return ", ".join(dict.fromkeys(kind_of(layer).title(layer) for layer in shapes))


def sweep_stamps(view: Layer) -> list[str]:
    """Where each plane of a sweep is: its coordinate, or else how far it has moved."""
    origins, normals = np.array(view.planes()).swapaxes(0, 1)
    axes = np.flatnonzero(normals[0])
    if len(axes) == 1:
        name, places = "xyz"[axes[0]], origins[:, axes[0]]
    else:
        name, places = "s", np.linalg.norm(origins - origins[0], axis=1)
    decimals = max(1 - math.floor(math.log10(abs(places[1] - places[0]))), 0)
    numbers = [f"{round(place, decimals) + 0.0:.{decimals}f}" for place in places]
    return [f"{name} = {number.replace('-', '−')}" for number in numbers]


def case_names(inputs: Inputs) -> tuple[str, str]:
    """Of the case and the baseline. Folders of one name are told apart by those above them."""
    case, baseline = inputs.case.path, (inputs.baseline or inputs.case).path
    if case == baseline or case.name != baseline.name:
        # As for runs/aoa0 against runs/aoa4/run.
        is_cousin = baseline.parent.parent == case.parent and baseline.parent != case
        return inputs.name or case.name, f"{baseline.parent.name}/" * is_cousin + baseline.name
    return (
        inputs.name or f"{case.parent.name}/{case.name}",
        f"{baseline.parent.name}/{baseline.name}",
    )
