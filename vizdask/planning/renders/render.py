"""Cases × views × variables: which pictures there are, and what each one depends on."""

from collections.abc import Sequence

from vizdask.config.campaign.camera import Camera
from vizdask.config.campaign.load import CampaignFile
from vizdask.planning.graph import Graph
from vizdask.planning.renders import titles
from vizdask.planning.renders.looks import Colours
from vizdask.planning.renders.rendered import Render
from vizdask.planning.renders.sampling import Sampling
from vizdask.planning.renders.views import Views, for_panels
from vizdask.render.layout import Captions, Layout, layout_of
from vizdask.tasks.drawing.specs import FrameStyle
from vizdask.tasks.movies.chunks import Frame

_FRAMES_WHILE_FOLLOWING = 360  # of a camera that moves, until the count of steps is known
_PANELS = {"plain": 1, "delta": 1, "pair": 2, "compare": 3}


class Renders:
    """Of one case."""

    def __init__(
        self, source: CampaignFile, sampling: Sampling, views: Views, graph: Graph
    ) -> None:
        self._source, self._sampling, self._views, self._graph = source, sampling, views, graph
        self._inputs, self._looks = sampling.inputs, sampling.looks

    def of_view(self, name: str) -> list[Render]:
        found = []
        for variable in self._source.campaign.variables_of(name):
            with self._graph.unless_awaited():
                found.append(self._of_variable(name, variable))
        return list(filter(None, found))

    def _of_variable(self, name: str, variable: str) -> Render | None:
        campaign, given = self._source.campaign, self._views.layers(name)
        for layer in given:  # a fault of the shape is named before any of its colours
            self._sampling.shapes(layer)
        if not (colours := self._looks.of(name, given, variable)):
            return None
        layout = self._layout(name, _PANELS[colours.mode], bool(colours.labels))
        how = layout.viewport, colours.stage, colours.mode != "plain"
        if not (sampled := self._sampling.of(name, variable, colours.layers, *how)):
            return None
        layers, frames = sampled
        whole = self._layout(name, 1, bool(colours.labels)).viewport
        settings = for_panels(campaign.views[name], layout.viewport, whole)
        style = FrameStyle(
            tuple(legend.colouring for legend in colours.legends),
            layout,
            self._captions(name, colours, frames.time) if campaign.annotations else None,
            self._looks.background(name),
            tuple(layer.look.colour for layer in layers if layer.look.legend is None),
        )
        ranges = tuple(legend.range for legend in colours.legends)
        is_still = frames.is_timeless and not (settings.swept or settings.camera.moves)
        return Render(
            (self._inputs.prefix + name, variable),
            name,
            settings,
            *(colours.mode, colours.stage, layers, ranges, style, frames, is_still),
            self._span(settings.camera, frames.frames),
        )

    def _span(self, camera: Camera, frames: Sequence[Frame]) -> range:
        if not (camera.orbit or camera.path):
            return range(0)
        if self._graph.is_provisional:
            return range(_FRAMES_WHILE_FOLLOWING)
        return range(frames[0].position, frames[-1].position + 1)

    def _layout(self, name: str, panels: int, has_legend: bool) -> Layout:
        campaign, arrangement = self._source.campaign, self._source.campaign.views[name].panels
        layout = layout_of(campaign.size, campaign.annotations, panels, arrangement, has_legend)
        if min(layout.viewport[:2]) < 2:
            raise self._source.place("size").error(f"{panels} panels do not fit. Enlarge it.")
        return layout

    def _captions(self, name: str, colours: Colours, time: str) -> Captions:
        view, count = self._source.campaign.views[name], _PANELS[colours.mode]
        case, baseline = titles.case_names(self._inputs)
        difference = f"{case} − {baseline}"
        subject = {"plain": case, "delta": difference}.get(colours.mode, "")
        title = "  ·  ".join(filter(None, [subject, titles.of_shapes(view), time]))
        return Captions(
            title if view.title is None else view.title,
            colours.labels,
            (baseline, case, difference)[:count] if count > 1 else (),
        )
