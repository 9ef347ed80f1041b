"""Measuring and drawing one variable on one view over a run of steps."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from vizdask.arrays import Array
from vizdask.clusters.seat import Context
from vizdask.engines.players import Picture, player_for
from vizdask.engines.receipts import Receipt
from vizdask.engines.specs import Draw, Frame, Measure
from vizdask.engines.threads import in_order
from vizdask.errors import InputError
from vizdask.files import published, write_json
from vizdask.render.annotations import Annotations
from vizdask.render.colours import ColourScale
from vizdask.render.png import encode_png


def measure(work: Measure, context: Context) -> None:
    player = player_for(work.series, context)

    def extremes(frame: Frame) -> list[float] | None:
        context.progress(f"t = {frame.step}")
        try:
            values = player.values(frame)
        except InputError:
            return None  # drawing reports it
        found = (ufunc.reduce(values, initial=np.nan) for ufunc in (np.fmin, np.fmax))
        return [float(value) for value in found if np.isfinite(value)]

    parts = list(in_order(extremes, work.series.frames, context.seat.threads))
    values = sorted(value for part in parts for value in part or ())
    write_json(work.target, {"extremes": values[:1] + values[-1:], "complete": None not in parts})


def draw(work: Draw, context: Context) -> None:
    limits = work.range.settle()
    if limits is None:
        raise InputError(f"{work.root}: measured ranges were removed during the run. Run again.")
    context.facts["range"] = limits
    receipt = Receipt(work.receipt, work.root)
    missing = {f: key for f, key in work.outputs(limits).items() if not receipt.holds(f, key)}
    if not missing:
        context.facts["already_done"] = True
        return
    artist = _Artist(work, limits, missing, context)
    with ExitStack() as stack:
        add_to_video = _open_segment(work, context, stack) if work.segment in missing else None
        problems = []
        for result in in_order(artist.draw, work.frames_for(missing), context.seat.threads):
            if isinstance(result, InputError):
                problems.append(str(result))
                continue
            context.facts["frames"] = context.facts.get("frames", 0) + 1
            if add_to_video and not problems:
                add_to_video(result)
        if problems:  # the sound frames stay, but a movie must not have a gap
            raise InputError("\n".join(dict.fromkeys(problems)))
    if add_to_video:
        receipt.record(work.segment, missing[work.segment])


def _open_segment(work: Draw, context: Context, stack: ExitStack) -> Callable[[Any], None]:
    from vizdask.render.video import segment_writer  # FFmpeg is large, and PNGs need none of it

    temporary = stack.enter_context(published(work.segment))
    size = work.look.viewport.width, work.look.viewport.height
    return stack.enter_context(segment_writer(temporary, size, work.fps, context.seat.threads))


class _Artist:
    """Draws single frames, on any thread."""

    def __init__(
        self, work: Draw, limits: tuple[float, float], missing: dict[Path, str], context: Context
    ) -> None:
        self._receipt = Receipt(work.receipt, work.root)
        self._work, self._missing, self._context = work, missing, context
        self._player = player_for(work.series, context)
        look = work.look
        self._scale = ColourScale(look.palette, *limits)
        self._annotations = look.captions and Annotations(
            look.viewport, self._scale, *look.captions, look.longest_time
        )

    def draw(self, frame: Frame) -> Any:
        """Writes the frame's files. Returns its video frame if one is wanted, or its error."""
        self._context.progress(f"t = {frame.step}")
        npy, png = self._work.file(frame, "npy"), self._work.file(frame, "png")
        try:
            picture = self._player.picture(frame)
        except InputError as error:
            for stale in (npy, png):  # an outdated frame would pass for one of the new ones
                if stale in self._missing and self._receipt.is_ours(stale):
                    stale.unlink()
            return error
        if self._work.series.baseline:
            self._context.facts["coverage"] = picture.coverage
        if npy in self._missing:
            with published(npy) as temporary, temporary.open("wb") as file:
                np.save(file, picture.view_map.picture(picture.samples))
            self._receipt.record(npy, self._missing[npy])
        if png not in self._missing and self._work.segment not in self._missing:
            return None
        pixels = self._paint(picture, frame)
        if png in self._missing:
            with published(png) as temporary:
                temporary.write_bytes(encode_png(pixels))
            self._receipt.record(png, self._missing[png])
        if self._work.segment in self._missing:
            from vizdask.render.video import to_video_frame

            return to_video_frame(pixels)
        return None

    def _paint(self, picture: Picture, frame: Frame) -> Array:
        viewport = self._work.look.viewport
        if self._annotations:
            pixels = self._annotations.frame(frame.time)
        else:
            pixels = np.empty((viewport.height, viewport.width, 3), np.uint8)
        self._scale.paint(pixels, picture.view_map, picture.samples, picture.gain)
        return pixels
