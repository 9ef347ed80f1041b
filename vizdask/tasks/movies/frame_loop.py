"""Drawing those of a chunk's frames that are missing, whatever they show."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

from vizdask._util.arrays import Array
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError, StepGoneError
from vizdask.outputs.png import encode_png
from vizdask.store.ownership import publishing
from vizdask.tasks.movies.chunks import ChunkFiles, Frame
from vizdask.tasks.movies.ranges import Limits


class FrameWriter:
    """Threads may share it."""

    def __init__(
        self, files: ChunkFiles, missing: dict[Path, str], to_encode: Collection[Frame]
    ) -> None:
        self.files, self.receipt, self.missing = files, files.open_receipt(), missing
        self._to_encode = to_encode
        pngs = ((frame, files.file(frame, "png")) for frame in files.frames)
        self._pngs = {frame: png for frame, png in pngs if png in missing}

    def needs_pixels(self, frame: Frame) -> bool:
        return frame in self._pngs or frame in self._to_encode

    def write(self, frame: Frame, pixels: Array) -> Any:
        """Returns its video frame, if one is wanted."""
        if png := self._pngs.get(frame):
            with publishing(png, self.missing[png], self.receipt) as temporary:
                temporary.write_bytes(encode_png(pixels))
        if frame in self._to_encode:
            from vizdask.outputs.video import to_video_frame  # PNGs need no FFmpeg

            return to_video_frame(pixels)
        return None


class Drawer(Protocol):
    def draw(self, frame: Frame) -> Any:
        """On any thread. Returns what the writer does, or the frame's `InputError`."""

    def report(self) -> None:
        """What was noticed about the frames that it drew."""


def draw_frames(
    files: ChunkFiles,
    context: Context,
    drawer_for: Callable[[tuple[Limits, ...], FrameWriter], Drawer],
) -> None:
    threads = context.slot.threads
    limits = files.movie.ranges.needed()
    context.facts.update(files.movie.ranges.facts(limits))
    if not (missing := files.missing(look := files.movie.look(limits))):
        context.facts["already_done"] = True
        return
    encoded = files.encoded(look) if files.segment in missing else len(files.frames)
    frames = files.frames_for(missing, encoded)
    drawer = drawer_for(limits, FrameWriter(files, missing, files.frames[encoded:]))
    with ExitStack() as stack:
        if files.segment in missing:
            from vizdask.tasks.movies.segments import writing_segment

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
