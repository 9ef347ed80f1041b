"""Drawing one variable on one view over a chunk of frames."""

from functools import partial
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.outputs.frame_checks import FrameCheck, check_frame
from vizdask.outputs.vtp import Exported, write_vtp
from vizdask.render.annotate.annotations import Annotations
from vizdask.render.colour.painter import Painter
from vizdask.render.colour.scales import Scale
from vizdask.store.ownership import publishing
from vizdask.tasks.drawing.builder import builder_for
from vizdask.tasks.drawing.pictures import Picture
from vizdask.tasks.drawing.specs import Draw
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.movies.frame_loop import FrameWriter, draw_frames
from vizdask.tasks.movies.ranges import RANGE_FACTS, Limits


def draw(work: Draw, context: Context) -> None:
    draw_frames(work.files.aimed(), context, partial(_FrameDrawer, work, context))


class _FrameDrawer:
    """Draws single frames, on any thread."""

    def __init__(
        self, work: Draw, context: Context, limits: tuple[Limits, ...], writer: FrameWriter
    ) -> None:
        self._files, self._receipt, self._missing = writer.files, writer.receipt, writer.missing
        self._writer, self._context = writer, context
        self._style = style = work.style
        scales = [Scale(c, *ends) for c, ends in zip(style.colourings, limits, strict=True)]
        painters = [Painter(scale, style.layout.size) for scale in scales]
        self._builder = builder_for(work.series, context, painters, style.background)
        self._layout, self._annotations = style.layout, None
        if captions := style.captions:
            shown = scales[: len(captions.legends)]
            self._annotations = Annotations(style.layout, shown, captions, style.background)
        self._limits, self._checks = limits, dict[str, FrameCheck]()

    def draw(self, frame: Frame) -> Any:
        """Writes the frame's files. Returns its video frame if one is wanted, or its error."""
        self._context.progress(f"t = {frame.step}")
        npy = self._files.file(frame, "npy")
        try:
            picture = self._builder.picture(frame)
            self._export(frame)
        except InputError as error:
            return error
        case = picture.panels[len(picture.panels) > 1]  # after the baseline's, if there is one
        seen = check_frame(case.samples, self._limits[:1], picture.coverage)
        self._checks[self._files.note_name(frame)] = seen
        if npy in self._missing:
            with (
                publishing(npy, self._missing[npy], self._receipt) as temporary,
                temporary.open("wb") as file,
            ):
                np.save(file, self._values(picture))
        if not self._writer.needs_pixels(frame):
            return None
        return self._writer.write(frame, self._paint(picture, frame))

    def _export(self, frame: Frame) -> None:
        if (vtp := self._files.file(frame, "vtp")) in self._missing:
            found = self._builder.geometry(frame)
            parts = [Exported(s.polygons, values, s.smooth, s.is_surface) for s, values in found]
            with publishing(vtp, self._missing[vtp], self._receipt) as temporary:
                write_vtp(temporary, vtp.parent.name, parts)

    def report(self) -> None:
        """What was noticed about the frames that it drew."""
        self._receipt.note(self._checks)
        for remark in self._builder.remarks():
            self._context.warn(remark)
        if coverages := [c.coverage for c in self._checks.values() if c.coverage is not None]:
            self._context.facts["coverage"] = min(coverages)
        if not self._checks:  # no range was used, and none may have been measured
            for fact in RANGE_FACTS:
                self._context.facts.pop(fact, None)

    def _values(self, picture: Picture) -> Array:
        images = [panel.image for panel in picture.panels]
        if len(images) == 1:
            return images[0]
        values = np.full(self._layout.size[::-1], np.nan, np.float32)
        for image, box in zip(images, self._layout.panels, strict=True):
            values[box.top : box.bottom, box.left : box.right] = image
        return values

    def _paint(self, picture: Picture, frame: Frame) -> Array:
        shape, alone = (*self._layout.size[::-1], 4), len(picture.panels) == 1
        if self._annotations:
            pixels = self._annotations.frame(frame.stamp)
        elif alone:
            pixels = np.empty(shape, np.uint8)
        else:
            pixels = np.full(shape, (*self._style.background, 0), np.uint8)
        for panel, box in zip(picture.panels, self._layout.panels, strict=True):
            place = pixels[box.top : box.bottom, box.left : box.right]
            canvas = pixels if alone else np.empty(place.shape, np.uint8)
            panel.paint(canvas)
            if not alone:
                place[...] = canvas
        return pixels
