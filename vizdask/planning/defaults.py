"""What a campaign leaves unsaid, up to all of it: every field, on a slice through the middle."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from vizdask.config.campaign.load import DEFAULT_NAME, CampaignFile, load_campaign
from vizdask.config.campaign.schema import Campaign
from vizdask.config.campaign.variable import Variable
from vizdask.config.campaign.view import View
from vizdask.config.paths import with_home
from vizdask.config.validation import file_name_for
from vizdask.config.yamlfile import Document
from vizdask.errors import InputError, Place
from vizdask.mesh.planes import flatness
from vizdask.planning.cases.inputs import Inputs
from vizdask.sources import is_case
from vizdask.sources.clouds import POSITIONS, cloud_of
from vizdask.sources.model import Outline


def find_campaign(path: Path, ignored: Iterable[str] = ()) -> CampaignFile:
    path = with_home(path)
    is_campaign = path.suffix.lower() in (".yaml", ".yml") or (path / DEFAULT_NAME).exists()
    return load_campaign(path, ignored) if is_campaign or not is_case(path) else bare_campaign(path)


def bare_campaign(case: Path) -> CampaignFile:
    """Its output goes to the current folder, since a result is often read-only."""
    return CampaignFile(Campaign.model_validate({"case": str(case)}), Document(case), is_bare=True)


def with_defaults(source: CampaignFile, inputs: Inputs, notes: list[str]) -> CampaignFile:
    given, update = source.campaign, dict[str, Any]()
    are_taken = not given.views or any(view.takes_variables for view in given.views.values())
    if not given.variables and are_taken:
        fields = default_variables(inputs, notes).items()
        update["variables"] = {name: Variable(field=field) for name, field in fields}
    if not given.views:
        name, view = default_view(inputs)
        update["views"] = {name: View.model_validate(view)}
    if source.is_bare and len(inputs.steps) == 1 and not inputs.case.is_growing:
        update["formats"] = tuple({*given.formats, "png"})
    return replace(source, campaign=given.model_copy(update=update))


def with_mirrors(source: CampaignFile) -> CampaignFile:
    """The campaign's mirror, in each of our own views that has none."""
    campaign = source.campaign
    views = {
        name: view.model_copy(update={"mirror": campaign.mirror})
        for name, view in campaign.views.items()
        if view.is_built_in and view.needs_steps and view.mirror is None
    }
    return replace(source, campaign=campaign.model_copy(update={"views": campaign.views | views}))


def default_variables(inputs: Inputs, notes: list[str]) -> dict[str, str]:
    """The fields that can be drawn, by a name that can name a file."""
    index, named = inputs.case, dict[str, str]()
    templates = (
        index.source.templates(inputs.steps[0])
        if index.source and len(inputs.steps) == 1
        else set()
    )
    if templates:
        notes.append(f"Only the solver can work out {', '.join(sorted(templates))}: left out.")
    for field in sorted(index.names(inputs.steps) - templates, key=cloud_of):
        try:
            index.info(field, inputs.steps)
        except InputError as error:
            notes.append(f"{field} is left out. {error}")
            continue
        cloud, field = cloud_of(field)
        if cloud and (field == POSITIONS or field in named.values()):
            continue
        name = file_name_for(field)[:90].rstrip().replace(".mp4", "_mp4")
        while name in named:
            name += "_"
        named[name] = field
    if not named:
        raise Place(index.path).not_yet(
            " ".join(["it has no field to draw. Have the solver write some.", *notes])
        )
    return named


def default_view(inputs: Inputs) -> tuple[str, dict[str, Any]]:
    case = inputs.case
    outline = case.outline()
    if outline is None:
        raise Place(case.path).error(
            "it is too large to look for its middle here. Write a campaign with this 'case' and a "
            "view such as 'views: {mid: {slice: {z: 0}}}'."
        )
    return middle_view(outline)


def middle_view(outline: Outline, axis: int | None = None) -> tuple[str, dict[str, Any]]:
    axis = _thinnest(outline) if axis is None else axis
    if outline.is_solid or _extents(outline)[axis] <= flatness(outline.bounds):
        low, high = outline.bounds[:, axis]
        return "mid", {"slice": {"xyz"[axis]: _middle(low, high, outline.is_solid)}}
    return "surface", {"surface": "*"}


def _extents(outline: Outline) -> list[float]:
    return [float(extent) for extent in outline.bounds[1] - outline.bounds[0]]


def _thinnest(outline: Outline) -> int:
    """The axis across which the slice is largest; z, unless another is clearly better."""
    extents = _extents(outline)
    return min((2, 1, 0), key=lambda axis: extents[axis] * (1.02, 1.01, 1)[axis])


def _middle(low: float, high: float, is_solid: bool) -> float:
    """With few digits, since it stands in titles."""
    middle = float(low + high) / 2
    if is_solid and high > low:
        return round(middle, 2 - math.floor(math.log10(high - low))) + 0.0
    return 0.0 if abs(middle) < 1e-12 else float(f"{middle:.7g}")
