"""How each variable is coloured and named in its legend."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.variable import Variable
from vizdask.render.colour import palettes
from vizdask.render.colour.scales import Colouring
from vizdask.tasks.movies.ranges import ColourRange

# A comparison or a LIC looks like the variable that it shows, unless it says otherwise.
_INHERITED = ("range", "percentile", "scale", "cmap", "bands", "lines")
_SPARE_MAPS = ("viridis", "magma", "cividis", "cool", "copper")


@dataclass(frozen=True)
class Legend:
    label: str
    colouring: Colouring
    range: ColourRange
    has_cmap: bool = True  # else it has the default one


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
    palette = _palette(source, holder, "cmap", variable.cmap)
    is_centred = not (variable.cmap or variable.range)
    colouring = Colouring(palette, log, variable.bands or 0, variable.lines or (), is_centred)
    limits = ColourRange(variable.range, percentiles, variable.delta is not None, log)
    legend = Legend(label, colouring, limits, bool(variable.cmap))
    if own.compare is None:
        return (legend,)
    palette = _palette(source, name, "delta_cmap", own.delta_cmap)
    delta = ColourRange(own.delta_range, percentiles, symmetric=True)
    return legend, Legend(f"Δ {label}", Colouring(palette), delta)


def told_apart(legends: Sequence[Legend], folder: Path) -> list[Legend]:
    """Of a scene. Only one of them keeps the default colour map."""
    spare = itertools.cycle(palettes.palette(name, folder) for name in _SPARE_MAPS)
    plain = [number for number, legend in enumerate(legends) if not legend.has_cmap][1:]
    return [
        replace(each, colouring=replace(each.colouring, palette=next(spare), is_centred=False))
        if number in plain
        else each
        for number, each in enumerate(legends)
    ]


def for_volume(legend: Legend) -> Legend:
    """One peak would leave all the rest of it clear."""
    if legend.range.fixed or legend.range.by_pixel:
        return legend
    return replace(legend, range=replace(legend.range, percentiles=(0.5, 99.5)))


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
