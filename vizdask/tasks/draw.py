"""Drawing one variable on one view over a run of frames."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import published
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.outputs.frame_checks import FrameCheck, check_frame
from vizdask.outputs.png import encode_png
from vizdask.render.annotate.annotations import Annotations
from vizdask.render.colour.painter import BACKGROUND, Painter
from vizdask.render.colour.scales import Scale
from vizdask.store.ownership import publishing
from vizdask.tasks.frames.builder import FrameBuilder, Picture
from vizdask.tasks.specs import Draw
from vizdask.tasks.work import RANGE_FACTS, Frame, Limits


def draw(work: Draw, context: Context) -> None:
    limits = work.limits()
    if limits is None:
        raise InputError(
            f"{work.output.root}: measured ranges were removed during the run. Run again."
        )
    context.facts.update(zip(RANGE_FACTS, limits, strict=False))
    missing = work.missing()
    if not missing:
        context.facts["already_done"] = True
        return
    artist = _Artist(work, limits, missing, context)
    with ExitStack() as stack:
        add_to_video = _open_segment(work, context, stack) if work.segment in missing else None
        problems = []
        for result in in_order(artist.draw, work.frames_for(missing), context.slot.threads):
            if isinstance(result, InputError):
                problems.append(str(result))
                continue
            context.facts["frames"] = context.facts.get("frames", 0) + 1
            if add_to_video and not problems:
                add_to_video(result)
        work.open_receipt().note(artist.impressions)
        coverages = [i.coverage for i in artist.impressions.values() if i.coverage is not None]
        if coverages:
            context.facts["coverage"] = min(coverages)
        if (
            problems and not artist.impressions
        ):  # no range was used, and none may have been measured
            for fact in RANGE_FACTS:
                context.facts.pop(fact, None)
        if problems:  # the sound frames stay, but a movie must not have a gap
            raise InputError("\n".join(dict.fromkeys(problems)))
    if add_to_video:
        work.open_receipt().record(work.segment, missing[work.segment])


def _open_segment(work: Draw, context: Context, stack: ExitStack) -> Callable[[Any], None]:
    from vizdask.outputs.video import segment_writer  # FFmpeg is large, and PNGs need none of it

    temporary = stack.enter_context(published(work.segment))
    size = work.look.layout.size
    return stack.enter_context(segment_writer(temporary, size, work.fps, context.slot.threads))


class _Artist:
    """Draws single frames, on any thread."""

    def __init__(
        self, work: Draw, limits: tuple[Limits, ...], missing: dict[Path, str], context: Context
    ) -> None:
        self._receipt = work.open_receipt()
        self._work, self._missing, self._context = work, missing, context
        self._builder, self._layout, look = (
            FrameBuilder(work.series, context),
            work.look.layout,
            work.look,
        )
        scales = [Scale(c, *ends) for c, ends in zip(look.colourings, limits, strict=True)]
        self._painters = [Painter(scale, look.layout.size) for scale in scales]
        self._annotations = look.captions and Annotations(look.layout, scales, look.captions)
        self._limits, self.impressions = limits, dict[str, FrameCheck]()

    def draw(self, frame: Frame) -> Any:
        """Writes the frame's files. Returns its video frame if one is wanted, or its error."""
        self._context.progress(f"t = {frame.step}")
        npy, png = self._work.file(frame, "npy"), self._work.file(frame, "png")
        try:
            picture = self._builder.picture(frame)
        except InputError as error:
            return error
        case = picture.panels[len(picture.panels) > 1]  # after the baseline's, if there is one
        seen = check_frame(case.samples, self._limits[0], picture.coverage)
        self.impressions[f"{frame.position}/{frame.key}"] = seen
        if npy in self._missing:
            with (
                publishing(npy, self._missing[npy], self._receipt) as temporary,
                temporary.open("wb") as file,
            ):
                np.save(file, self._values(picture))
        if png not in self._missing and self._work.segment not in self._missing:
            return None
        pixels = self._paint(picture, frame)
        if png in self._missing:
            with publishing(png, self._missing[png], self._receipt) as temporary:
                temporary.write_bytes(encode_png(pixels))
        if self._work.segment in self._missing:
            from vizdask.outputs.video import to_video_frame

            return to_video_frame(pixels)
        return None

    def _values(self, picture: Picture) -> Array:
        images = [panel.view_map.picture(panel.samples) for panel in picture.panels]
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
        else:
            pixels = (
                np.empty(shape, np.uint8) if alone else np.full(shape, (*BACKGROUND, 0), np.uint8)
            )
        for panel, box in zip(picture.panels, self._layout.panels, strict=True):
            place = pixels[box.top : box.bottom, box.left : box.right]
            canvas = pixels if alone else np.empty(place.shape, np.uint8)
            self._painters[panel.legend].paint(canvas, panel.view_map, panel.samples, panel.gain)
            if not alone:
                place[...] = canvas
        return pixels
