"""The words on a plot."""

from pathlib import Path

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.view import View
from vizdask.extractors import kind_of
from vizdask.extractors.slice import title as slice_title
from vizdask.sources.openfoam.setup.dictionaries import time_scheme
from vizdask.tasks.plotting.specs import Clock

_PRODUCTS = {"Pa·m²": "N", "m/s·m²": "m³/s", "W/m²·m²": "W", "kg/m³·m³": "kg", "m²/s²·m²": "m⁴/s²"}
_ITERATING = {"steadyState", "localEuler", "CoEuler", "SLTS"}  # or stepping each cell at its pace
_TIMED = {"Euler", "backward", "CrankNicolson"}


def title_of(view: View, layer: Layer) -> str:
    """`layer` is the shape that it samples."""
    if view.section:
        plane = Layer.model_validate({"slice": view.section.model_dump(exclude={"surface"})})
        return (
            f"section of {kind_of(layer).title(layer)} {slice_title(plane).removeprefix('slice ')}"
        )
    if view.domain:
        where = "the volume" if view.domain.volume else kind_of(layer).title(layer)
        return f"{view.kind} over {'the ' * bool(view.domain.slice)}{where}"
    return kind_of(layer).title(layer)


def of_integral(view: View, label: str, units: str, is_si: bool) -> tuple[str, str]:
    """The label and the units of the integral of a variable that has these."""
    measure, size = ("dV", "m³") if view.domain and view.domain.volume else ("dA", "m²")
    product = f"{units}·{size}" if units and is_si else ""
    return f"∫ {label} {measure}", _PRODUCTS.get(product, product)


def clock_of(case: Path | None, is_foam: bool) -> Clock:
    """It is in no key, so a plot keeps its words when its case is deleted."""
    if not is_foam:
        return "unknown"
    scheme = set(time_scheme(case) if case else ())
    return "iterations" if scheme & _ITERATING else "seconds" if scheme & _TIMED else "either"


def baseline_label(name: str) -> str:
    return name if name == "baseline" else f"{name} (baseline)"
