"""Drawing one variable on one view over a chunk of frames."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError, StepGoneError
from vizdask.outputs.frame_checks import FrameCheck, check_frame
from vizdask.outputs.png import encode_png
from vizdask.outputs.vtp import Exported, write_vtp
from vizdask.render.annotate.annotations import Annotations
from vizdask.render.colour.painter import Painter
from vizdask.render.colour.scales import Scale
from vizdask.store.ownership import publishing
from vizdask.tasks.drawing.builder import builder_for
from vizdask.tasks.drawing.pictures import Picture
from vizdask.tasks.drawing.specs import Draw
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.movies.ranges import RANGE_FACTS, Limits


def draw(work: Draw, context: Context) -> None:
    work = replace(work, files=work.files.aimed())
    files, threads = work.files, context.slot.threads
    limits = files.movie.ranges.needed()
    context.facts.update(files.movie.ranges.facts(limits))
    if not (missing := files.missing(look := files.movie.look(limits))):
        context.facts["already_done"] = True
        return
    encoded = files.encoded(look) if files.segment in missing else len(files.frames)
    frames = files.frames_for(missing, encoded)
    drawer = _FrameDrawer(work, limits, missing, files.frames[encoded:], context)
    with ExitStack() as stack:
        if files.segment in missing:
            from vizdask.tasks.movies.segments import writing_segment  # PNGs need no FFmpeg

            add_to_video = stack.enter_context(writing_segment(files, look, encoded, threads))
        problems = []
        for frame, result in zip(frames, in_order(drawer.draw, frames, threads), strict=True):
            if isinstance(result, StepGoneError):
                context.warn(f"{result} It has no frame.")
            elif isinstance(result, InputError):
                problems.append(str(result))
            else:
                context.facts["frames"] = context.facts.get("frames", 0) + 1
                if result is not None and not problems:
                    add_to_video(frame, result)
        drawer.report()
        if problems:  # the sound frames stay, but a movie must not have a gap
            raise InputError("\n".join(dict.fromkeys(problems)))


class _FrameDrawer:
    """Draws single frames, on any thread."""

    def __init__(
        self,
        work: Draw,
        limits: tuple[Limits, ...],
        missing: dict[Path, str],
        to_encode: Collection[Frame],
        context: Context,
    ) -> None:
        self._files, self._receipt = work.files, work.files.open_receipt()
        self._missing, self._to_encode, self._context = missing, to_encode, context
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
        npy, png = self._files.file(frame, "npy"), self._files.file(frame, "png")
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
        if png not in self._missing and frame not in self._to_encode:
            return None
        pixels = self._paint(picture, frame)
        if png in self._missing:
            with publishing(png, self._missing[png], self._receipt) as temporary:
                temporary.write_bytes(encode_png(pixels))
        if frame in self._to_encode:
            from vizdask.outputs.video import to_video_frame

            return to_video_frame(pixels)
        return None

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
