"""How each variable is coloured and named in its legend."""

from dataclasses import dataclass

from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.variable import Variable
from vizdask.render.colour import palettes
from vizdask.render.colour.scales import Colouring
from vizdask.tasks.movies.ranges import ColourRange

# A comparison or a LIC looks like the variable that it shows, unless it says otherwise.
_INHERITED = ("range", "percentile", "scale", "cmap", "bands", "lines")


@dataclass(frozen=True)
class Legend:
    label: str
    colouring: Colouring
    range: ColourRange


def legends_of(source: CampaignFile, name: str, label: str) -> tuple[Legend, ...]:
    """One; a comparison has a second, for its delta."""
    variables = source.campaign.variables
    own = variables.get(name, Variable())
    shown = variables.get(own.compare or "", Variable())
    variable = _inheriting(
        _inheriting(own, shown), variables.get(own.color or shown.color or "", Variable())
    )
    log, percentiles = variable.scale == "log", variable.percentile or (0, 100)
    if log and variable.range and variable.range[0] <= 0:
        raise source.place("variables", name, "scale").error(
            "a log scale cannot reach 0. Give this variable a 'range' above it."
        )
    holder = name if own.cmap else own.compare or own.color or name
    palette, is_centred = (
        _palette(source, holder, "cmap", variable.cmap),
        not (variable.cmap or variable.range),
    )
    colouring = Colouring(palette, log, variable.bands or 0, variable.lines or (), is_centred)
    limits = ColourRange(variable.range, percentiles, variable.delta is not None, log)
    if own.compare is None:
        return (Legend(label, colouring, limits),)
    palette = _palette(source, name, "delta_cmap", own.delta_cmap)
    delta = ColourRange(own.delta_range, percentiles, symmetric=True)
    return Legend(label, colouring, limits), Legend(f"Δ {label}", Colouring(palette), delta)


def _inheriting(own: Variable, other: Variable) -> Variable:
    keys = [key for key in _INHERITED if getattr(own, key) is None]
    if own.percentile:
        keys.remove("range")
    return own.model_copy(update={key: getattr(other, key) for key in keys})


def _palette(source: CampaignFile, name: str, key: str, cmap: str | None) -> bytes:
    try:
        return palettes.palette(cmap or palettes.DEFAULT, source.folder)
    except ValueError as error:
        raise source.place("variables", name, key).error(str(error)) from None
