"""What a run records of its outputs, and of how their values follow from the store."""

from collections.abc import Sequence
from typing import Any

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.load import CampaignFile
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.reruns.outputs import Output
from vizdask.store.contents import Contents

# Only what shapes and values depend on is kept, so no command, notice or file's name is.
_OF_CAMPAIGN = {"version", "times", "mirror"}
_OF_VARIABLES = {"field", "expr", "lic", "color", "delta", "compare"}
_OF_VARIABLES |= {"mean", "rms", "std", "min", "max", "from", "to"}
_OF_LAYERS = Layer.model_fields.keys() - {"body", "outline", "edges"}


def contents_of(
    source: CampaignFile, cases: Sequence[Inputs], outputs: Sequence[Output]
) -> Contents:
    keys = {name: name or _key_of_lone_case(source) for name in source.campaign.named_cases()}
    stored = {keys[e.name]: {"id": e.case.id, "constants": e.constants} for e in cases}
    if cases and (baseline := cases[0].baseline):
        stored.setdefault("baseline", {"id": baseline.id, "constants": cases[0].baseline_constants})
    own_first = sorted(outputs, key=lambda output: "/" not in output.view)
    return {
        "campaign": _shaping_part(source),
        "cases": stored,
        "outputs": [_described(output, keys) for output in own_first],
    }


def _key_of_lone_case(source: CampaignFile) -> str:
    if not source.campaign.case:
        return source.name
    path = source.resolve(source.campaign.case)
    return path.parent.name if path.suffix.lower() == ".foam" else path.name


def _described(output: Output, keys: dict[str, str]) -> dict[str, Any]:
    """With several cases, one that names none of them is shared by all."""
    case, _, view = output.view.rpartition("/")
    formats = set(output.formats)
    paths = [output.movie] * ("mp4" in formats)
    paths += [output.frames] * bool(output.command or formats - {"mp4"})
    paths += [*sorted(output.figures, key=lambda file: file.suffix != ".png")]
    paths += [output.collection] * ("vtp" in formats)
    return {
        "cases": [keys[case]] if case in keys else list(keys.values()),
        "view": view,
        "variable": output.variable,
        "paths": [str(path.relative_to(output.folder.root)) for path in paths],
        "is_command": output.command is not None,
    }


def _shaping_part(source: CampaignFile) -> dict[str, Any]:
    """As it was written, since the campaign's format is one that later versions read."""
    data = source.document.data or {}
    part = _only(data, _OF_CAMPAIGN)
    if variables := data.get("variables"):
        if isinstance(variables, dict):
            variables = {name: _only(each, _OF_VARIABLES) for name, each in variables.items()}
        part["variables"] = variables
    if "views" in data:
        views = source.campaign.views
        drawn = (name for name in views if views[name].is_built_in and not views[name].is_plot)
        part["views"] = {name: _shaping_keys(data["views"][name]) for name in drawn}
    return part


def _shaping_keys(view: dict[str, Any]) -> dict[str, Any]:
    layers = [_only(layer, _OF_LAYERS) for layer in view.get("layers") or ()]
    return _only(view, _OF_LAYERS) | ({"layers": layers} if layers else {})


def _only(section: dict[str, Any] | None, keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in (section or {}).items() if key in keys}
