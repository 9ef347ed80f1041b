"""How each layer of a view is coloured when one variable is drawn, and what that evaluates."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from vizdask._util.caching import cached_method
from vizdask.config.campaign.layer import SURFACES
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.variable import Variable
from vizdask.config.validation import StageName
from vizdask.errors import InputError, NotYetError
from vizdask.fields.formula import Expression
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.layers import LayerSource
from vizdask.planning.renders.legends import Legend, for_volume, told_apart
from vizdask.planning.renders.quantities import Resolver
from vizdask.planning.renders.view_checks import leave_out
from vizdask.render.colour import palettes
from vizdask.render.colour.palettes import Colour
from vizdask.render.colour.scales import Colouring
from vizdask.tasks.drawing.specs import Look, Mode
from vizdask.tasks.movies.ranges import ColourRange

_BODY, _INK = (155, 155, 155), (28, 30, 34)


class Coloured(NamedTuple):
    given: LayerSource
    look: Look
    formulas: Formulas


class Colours(NamedTuple):
    layers: Sequence[Coloured]
    legends: tuple[Legend, ...]
    labels: tuple[str, ...]  # of the first legends, which are drawn
    mode: Mode
    stage: StageName


class Looks:
    """Of one case."""

    def __init__(self, source: CampaignFile, inputs: Inputs, notes: list[str]) -> None:
        self._source, self._inputs, self._notes = source, inputs, notes

    @cached_method
    def resolver(self, cloud: str) -> Resolver:
        return Resolver(self._source, self._inputs, cloud)

    def kept(self, number: int) -> list[str]:
        """The fields that an entry of `keep` asks for, of the mesh and of the clouds."""
        found = list[str]()
        for cloud in self._source.campaign.clouds():
            with suppress(NotYetError):
                found += self.resolver(cloud).kept(number)
        with suppress(NotYetError if found else ()):  # type: ignore[arg-type]
            found += self.resolver("").kept(number)
        return found

    def background(self, name: str) -> Colour:
        text = self._source.campaign.views[name].background
        if not (colour := palettes.plain_colour(text) if text else palettes.BACKGROUND):
            raise self._source.place("views", name, "background").error(
                f"'{text}' is no colour. Write a name such as black, or \"#203040\"."
            )
        return colour

    def of(self, name: str, layers: Sequence[LayerSource], variable: str) -> Colours | None:
        """None if the variable does not suit the view."""
        view, variables = self._source.campaign.views[name], self._source.campaign.variables
        takers = [given for given in layers if _is_coloured(given) and not given.layer.color]
        if why := next(filter(None, (self.why_not(given, variable) for given in takers)), None):
            leave_out(self._source, name, why, self._notes)
            return None
        named = {given: self._colour_of(given, variable) for given in layers if _is_coloured(given)}
        first = {variable: self._resolver(takers[0]).quantity(variable)} if takers else {}
        shown = first | {
            c: self._resolver(g).quantity(c) for g, c in named.items() if isinstance(c, str)
        }
        mode: Mode = first[variable].mode if first else "plain"
        count = 1 if view.is_scene else 2
        mode = "pair" if view.is_scene and mode == "compare" else mode
        pairs = [(legend, each.units) for each in shown.values() for legend in each.legends[:count]]
        legends, coloured = told_apart([legend for legend, _ in pairs], self._source.folder), []
        for given in layers:
            colour = named.get(given, _BODY if given.role == "body" else _INK)
            look = (
                Look(given.role, None, colour)
                if not isinstance(colour, str)
                else Look(given.role, list(shown).index(colour))
            )
            if given.layer.volume and not given.layer.volume.opacity and look.legend is not None:
                legends[look.legend] = for_volume(legends[look.legend])
            if given.role == "arrows":
                look = replace(look, size_legend=len(legends))
                fixed = variables.get(given.layer.arrows or "", Variable()).range
                legends.append(Legend("", Colouring(bytes(3)), ColourRange(fixed)))
            if given.role == "outline" and given.parent:
                planes = given.parent.planes()
                sets = [(plane,) for plane in planes] if given.parent.sweep else [tuple(planes)]
                look = replace(look, planes=tuple(sets))
            sides = [self._formulas(given, colour, mode, n) for n in range(1 + (mode != "plain"))]
            coloured.append(Coloured(given, look, Formulas.of_sides(sides)))
        labels = tuple(legend.label + f"  [{units}]" * bool(units) for legend, units in pairs)
        is_heavy = any(
            variables.get(each, Variable()).stage_or_default == "heavy" for each in shown
        )
        return Colours(coloured, tuple(legends), labels, mode, "heavy" if is_heavy else "base")

    def _resolver(self, given: LayerSource) -> Resolver:
        return self.resolver(given.layer.particles or "")

    def why_not(self, given: LayerSource, variable: str) -> str | None:
        view, cloud = self._source.campaign.views[given.view], given.layer.particles or ""
        try:
            quantity = self.resolver(cloud).quantity(variable)
        except InputError:
            for other in {"", *self._source.campaign.clouds()} - {cloud}:
                with suppress(InputError):
                    self.resolver(other).quantity(variable)
                    return f"'{variable}' has no values on {cloud or 'the mesh'}"
            raise
        if cloud and any(each.statistics for each in quantity.expressions):
            return f"'{variable}' is a statistic, which particles do not have"
        if quantity.mode == "delta" and view.is_scene:
            shapes = "two iso-surfaces" if view.iso else "the layers of two scenes"
            return f"'{variable}' is a delta, and {shapes} have no points in common"
        return None

    def _colour_of(self, given: LayerSource, variable: str) -> str | Colour:
        """The name of a variable or of a field, or else a plain colour."""
        name, resolver, place = given.layer.color, self._resolver(given), given.place("color")
        if not name:
            return variable
        if known := self._source.campaign.variables.get(name):
            why = (
                f"'{name}' needs a baseline" if known.needs_baseline else self.why_not(given, name)
            )
            if why:
                raise place.error(f"{why}, so it cannot be this layer's colour. Name another.")
        if known or resolver.has_field(name):
            return name
        if not (colour := palettes.plain_colour(name)):
            raise resolver.unknown_colour(name, place)
        if given.layer.volume:
            raise place.error("a volume needs values, so its colour must be a variable. Name one.")
        return colour

    def _formulas(
        self, given: LayerSource, colour: str | Colour, mode: Mode, side: int
    ) -> Formulas:
        layer, resolver, sizes = given.layer, self._resolver(given).of_side(side), None
        quantity = resolver.quantity(colour) if isinstance(colour, str) else None
        conditions = resolver.conditions(layer.only, given.place("only")) if layer.only else []
        if given.role == "arrows":
            sizes = resolver.vector(layer.arrows or "", given.place("arrows"))
        elif layer.radius and layer.fixed_radius is None:
            sizes = resolver.scalar("radius", layer.radius, given.place("radius"))
        if quantity and quantity.streaks and (given.role != "shape" or layer.kind not in SURFACES):
            quantity = replace(quantity, streaks=None)
        own: list[Expression] = [*conditions, *filter(None, [sizes])]
        if layer.particles and any(each.statistics for each in own):
            raise given.place().error("particles have no statistics. Use the cloud's own fields.")
        for each in [*own, *(quantity.expressions if quantity else ())] if mode != "plain" else ():
            resolver.check_baseline(each, given.place("only"))
        return Formulas.of(quantity, conditions, sizes, copies_of(layer), self._inputs.case)


def _is_coloured(given: LayerSource) -> bool:
    """Arrows take the colours of a shape that is not drawn itself."""
    return given.role == "shape" or (given.role == "arrows" and not given.layer.opacity)
