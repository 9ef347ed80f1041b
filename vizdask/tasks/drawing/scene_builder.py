"""From a scene's layers to each frame's panels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.clusters.worker.slot import Context
from vizdask.fields.functions import drawn
from vizdask.render.colour.painter import Painter
from vizdask.render.colour.palettes import Colour
from vizdask.render.scene.compositor import PaintedLayer, composite
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.rig import Rig
from vizdask.render.scene.volume import Brick
from vizdask.tasks.drawing.aim import centre_of
from vizdask.tasks.drawing.composition import Composition
from vizdask.tasks.drawing.coverage import Shot
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.layer_frames import LayerFrames, Shared
from vizdask.tasks.drawing.pictures import Picture
from vizdask.tasks.drawing.specs import Scene
from vizdask.tasks.movies.chunks import Frame

_EDGES_OPACITY = 0.55


@dataclass(frozen=True)
class ScenePanel:
    image: Array
    samples: Array
    pixels: Array
    box: tuple[slice, slice]

    def paint(self, canvas: Array) -> None:
        canvas[self.box] = self.pixels[self.box]


class SceneBuilder:
    """Its methods raise `InputError` for a frame whose data could not be read."""

    def __init__(
        self, scene: Scene, context: Context, painters: Sequence[Painter], background: Colour
    ) -> None:
        self._scene, self._painters, self._background = scene, painters, background
        self._viewport = scene.layers[0][1].cases[0].spec.viewport
        self._graphics = Graphics(context)
        self._shots, self._centres = SharedCache[Shot](2), SharedCache[Array](2)
        still = self._shot(0, (0, 0, 0)).projection if scene.is_culled else None
        shared = Shared(context, self._graphics, scene.aiming.digest(), still)
        by_layer = (
            [LayerFrames(look, series.of_side(n), f, shared) for n, f in enumerate(series.cases)]
            for look, series in scene.layers
        )
        self._cases = list(zip(*by_layer, strict=True))

    def extremes(self, frame: Frame) -> Iterator[tuple[int, Array]]:
        """Each legend's number, with values that span the same range as the frame's."""
        for layers, step in self._sides(frame):
            for layer in layers:
                yield from _values_in_sight(layer, step, frame)

    def pixels(self, frame: Frame) -> Iterator[tuple[int, Array]]:
        """Likewise, with a value for each pixel that a layer covers."""
        for layers, step in self._sides(frame):
            shot = self._shot_at(layers, frame, step)
            for layer in layers:
                look = layer.look
                if look.role == "arrows" or layer.spec.extractor.FORM == "volume":
                    yield from _values_in_sight(layer, step, frame)
                elif look.legend is not None:
                    found = layer.drawn(step, frame.layer, shot, 1, with_streaks=False).fragments
                    nearest = found.nearest(shot.pixel_count)
                    yield look.legend, found.data[nearest[nearest >= 0], 0]

    def geometry(self, frame: Frame) -> list[tuple[Composition, Array]]:
        """The case's whole shapes that have the first legend's values, with all components."""
        own = next(self._sides(frame))[0]
        layers = (e for e in own if e.look.legend == 0 and e.look.role in ("shape", "arrows"))
        shapes = ((each, each.shape.whole(frame.step, each.plane(frame.layer))) for each in layers)
        return [(s, e.shape.values(e.series.scalar, frame.step, s.values)) for e, s in shapes]

    def picture(self, frame: Frame) -> Picture:
        panels = [self._panel(layers, frame, step) for layers, step in self._sides(frame)]
        return Picture(panels[::-1])

    def remarks(self) -> list[str]:
        shown = (e for layers in self._cases for e in layers if e.look.role in ("shape", "arrows"))
        return list(dict.fromkeys(filter(None, (layer.remark() for layer in shown))))

    def _sides(self, frame: Frame) -> Iterator[tuple[list[LayerFrames], str]]:
        """Each case's step, with the layers that it has then."""
        for layers, step in zip(self._cases, frame.steps, strict=True):
            yield [layer for layer in layers if step in layer.steps], step

    @cached_property
    def _rig(self) -> Rig:
        return Rig.from_json(self._scene.aiming.needed())

    def _shot(self, number: int, shift: tuple[float, ...]) -> Shot:
        rig, span = self._rig, self._scene.span
        number = number - span.start if span else 0
        return self._shots.get(
            (number, shift),
            lambda: Shot.of(rig, self._viewport, rig.pose(number, len(span)), np.array(shift)),
        )

    def _shot_at(self, layers: Sequence[LayerFrames], frame: Frame, step: str) -> Shot:
        for layer in (layer for layer in layers if layer.look.role == "tracked"):
            geometry = layer.shape.geometry(step)
            centre = self._centres.get(geometry.digest, lambda: centre_of(layer.spec, geometry))  # noqa: B023
            return self._shot(frame.position, tuple(centre - self._rig.tracked))
        return self._shot(frame.position, (0, 0, 0))

    def _panel(self, layers: Sequence[LayerFrames], frame: Frame, step: str) -> ScenePanel:
        shot, painted, bricks = self._shot_at(layers, frame, step), [], list[Brick]()
        casters = []
        for layer in (layer for layer in layers if layer.look.role != "tracked"):
            look, opacity = layer.look, _opacity(layer)
            if layer.spec.extractor.FORM == "volume":
                bricks += layer.bricks(step, self._painters[look.legend or 0])
                continue
            longest = (
                1.0 if look.size_legend is None else self._painters[look.size_legend].scale.high
            )
            found, shadow = layer.drawn(step, frame.layer, shot, longest, with_streaks=True)
            casters += [] if shadow is None else [(shadow, opacity)]
            found = self._streaked(found) if found.data.shape[1] > 1 and len(found.data) else found
            is_mark = look.role in ("edges", "outline", "arrows") and look.legend is None
            is_thin = is_mark or look.role == "arrows" or layer.spec.extractor.FORM == "lines"
            is_lit = layer.spec.extractor.LIGHTING != "none" and not is_thin
            found, traits = found._replace(data=found.data[:, :1]), (is_lit, is_mark, is_thin)
            painted.append(PaintedLayer(found, self._colours(layer, found), opacity, *traits))
        (width, height, left, top, right, bottom), projection = self._viewport, shot.projection
        blank = np.array([*self._background, 0], np.uint8).view(np.uint32)
        canvas = np.full((height, width, 1), blank).view(np.uint8)
        if shot.ground:
            shot.ground.paint(canvas, projection, casters)
        values = composite(canvas, painted, bricks, projection)
        legends = [layer.look.legend for layer in layers if layer.look.role == "shape"]
        # Where values tell little of the picture, its pixels are checked for being blank or frozen.
        samples = (
            values.ravel() if legends == [0] and not bricks else canvas.view(np.uint32).ravel()
        )
        return ScenePanel(values, samples, canvas, np.s_[top:bottom, left:right])

    def _colours(self, layer: LayerFrames, fragments: Fragments) -> Array:
        values = np.ascontiguousarray(fragments.data[:, 0])
        if layer.look.legend is None:
            return np.full(len(values), np.array([*layer.look.colour, 0], np.uint8).view(np.uint32))
        if not (painter := self._painters[layer.look.legend]).needs_picture:
            return painter.colours(values)
        shape = self._viewport.height, self._viewport.width
        nearest = fragments.nearest(shape[0] * shape[1])
        picture = np.append(values, np.float32(np.nan))[nearest]
        both = painter.colours(np.concatenate([picture, values]), shape)
        colours, (seen,) = both[len(picture) :], np.nonzero(nearest >= 0)
        colours[nearest[seen]] = both[seen]
        return colours

    def _streaked(self, fragments: Fragments) -> Fragments:
        shape = self._viewport.height, self._viewport.width
        nearest = fragments.nearest(shape[0] * shape[1])
        x, y = (
            np.append(c, np.float32(np.nan))[nearest].reshape(shape) for c in fragments.data.T[1:]
        )
        gains = self._graphics.streaks(x, y).ravel()[fragments.pixels]
        factors, gloss = fragments.light.T
        light = [factors * np.minimum(gains, 1), gloss + (1 - gloss) * np.maximum(gains - 1, 0)]
        return fragments._replace(light=np.column_stack(light))


def _values_in_sight(layer: LayerFrames, step: str, frame: Frame) -> Iterator[tuple[int, Array]]:
    """With their legends' numbers. It takes no rasterising."""
    look, series = layer.look, layer.series
    wanted = [(look.legend, series.scalar), (look.size_legend, series.sizes)]
    if known := [(legend, each) for legend, each in wanted if legend is not None]:
        for rows in layer.shape.in_sight(step, layer.plane(frame.layer)):
            yield from ((n, drawn(layer.shape.values(e, step, rows))) for n, e in known)


def _opacity(layer: LayerFrames) -> float:
    role = layer.look.role
    return (
        layer.spec.view.opacity if role == "shape" else _EDGES_OPACITY if role == "edges" else 1.0
    )
