"""A render, and the keys of what it depends on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.view import View
from vizdask.config.validation import StageName
from vizdask.fields.formula import Statistic
from vizdask.planning.cases.source_index import Names
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.frame_lists import FrameList, Steps
from vizdask.planning.renders.views import ResolvedView
from vizdask.planning.reruns.origins import Reading
from vizdask.sources.model import Step
from vizdask.tasks.drawing.specs import FrameStyle, Look, Mode
from vizdask.tasks.movies.ranges import ColourRange


@dataclass(frozen=True)
class RenderedCase:
    """The case of a render, or its baseline."""

    view: ResolvedView
    windows: Mapping[Statistic, Steps]  # of statistics on the shape, also those inside others
    readings: Sequence[Reading]
    absent: frozenset[str]  # the steps at which its cloud is empty

    def among(self, steps: Iterable[str]) -> Names:
        """Those at which it is drawn, each once."""
        return tuple(step for step in dict.fromkeys(steps) if step not in self.absent)

    def weights_of(self, statistic: Statistic) -> tuple[float, ...]:
        return tuple(times.weights([step.time for step in self.windows[statistic]]))

    def key_of(self, statistic: Statistic) -> str:
        shape, names = self.view.shape, names_of(self.windows[statistic])
        inner = [self.key_of(other) for other in statistic.of.statistics]
        entries = [shape.entries(field, names) for field in statistic.of.fields]
        return fingerprint(shape.key, statistic, entries, inner, self.weights_of(statistic))


@dataclass(frozen=True)
class RenderedLayer:
    look: Look
    formulas: Formulas
    sides: tuple[RenderedCase, ...]

    @property
    def view(self) -> ResolvedView:
        return self.sides[0].view

    @property
    def key(self) -> object:
        sides = []
        for number, side in enumerate(self.sides):
            shape, formulas = side.view.shape, self.formulas.of_side(number)
            fields = [
                f for f in (*formulas.fields, *shape.followed_fields) if f in shape.index.statistics
            ]
            versions = [shape.index.statistics[field].version for field in fields]
            sides.append([side.view.key, versions, list(map(side.key_of, formulas.statistics))])
        return sides, self.formulas, replace(self.look, colour=(0, 0, 0))


@dataclass(frozen=True)
class Render:
    """One variable on one view of one case."""

    output: tuple[str, str]
    name: str  # of its view
    view: View  # with its camera as this render's panels need it
    mode: Mode
    stage: StageName
    layers: tuple[RenderedLayer, ...]
    ranges: tuple[ColourRange, ...]
    style: FrameStyle
    frames: FrameList
    is_still: bool
    span: range  # the frames over which an orbit or a path runs

    @property
    def shown(self) -> str:
        """The key of all that its values depend on, besides its camera and each frame's data."""
        tolerance = self.mode != "plain" and self.view.tolerance
        layers = [layer.key for layer in self.layers]
        return fingerprint(layers, self.mode, tolerance, self.span.start, self.span.stop)

    @property
    def shape_follows_ranges(self) -> bool:
        """The length of arrows does, and how much is seen of a volume."""
        return any(layer.volume or layer.arrows for layer in self.view.shapes)


def names_of(steps: Sequence[Step]) -> Names:
    return tuple(step.name for step in steps)
