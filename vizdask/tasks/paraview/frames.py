"""Checking the frames that ParaView wrote, and publishing them as PNG files and video."""

from pathlib import Path

import numpy as np
from PIL import Image

from vizdask._util.arrays import Array
from vizdask._util.files import published
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.outputs.foreign_pictures import on_white
from vizdask.outputs.png import encode_png
from vizdask.store.kept_frames import KeptFrames
from vizdask.store.ownership import publishing
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.paraview.scratch import Scratch
from vizdask.tasks.paraview.specs import Draw, Script

_MOST_PROBLEMS_SHOWN = 6


class FramePublisher:
    """A task's frames. Sound ones are kept when others fail, but a movie must not have a gap."""

    def __init__(self, work: Draw | Script, scratch: Scratch, context: Context) -> None:
        self._work, self._scratch, self._context = work, scratch, context
        self._files = files = work.files
        self._look = files.movie.look(files.movie.ranges.needed())
        self._missing, self._receipt = files.missing(self._look), files.open_receipt()
        self._encoded, self._problems = files.encoded(self._look), dict[Frame, str]()
        self._has_pngs = "png" in files.formats
        self._kept = KeptFrames(work.spec.kept, self._look)
        self._earlier = self._kept.by_step()
        self._frames = files.frames_for(self._missing, self._encoded)
        # A lost segment is made again from the PNG files, without ParaView.
        self.wanted = [
            frame
            for frame in self._frames
            if not self._has_pngs or files.file(frame, "png") in self._missing
            if not self._kept_file(frame)
        ]

    def _kept_file(self, frame: Frame) -> Path | None:
        file = self._kept.file(frame.step, frame.key)
        return file if file in self._earlier.get(frame.step, ()) else None

    def accept(self, frame: Frame) -> None:
        try:
            pixels = self._read(self._scratch.file(frame))
        except InputError as error:
            self.reject(frame, str(error))
            return
        png, keeps = self._files.file(frame, "png"), self._work.spec.keeps_frames
        encoded = encode_png(pixels) if self._has_pngs or keeps else b""
        if keeps:
            with published(self._kept.file(frame.step, frame.key)) as temporary:
                temporary.write_bytes(encoded)
                earlier = self._earlier.pop(frame.step, ())
                self._kept.make_way(earlier, temporary, self._files.movie.output, png)
        if self._has_pngs:
            self._publish(png, encoded)
        self._context.facts["frames"] = self._context.facts.get("frames", 0) + 1

    def _publish(self, png: Path, encoded: bytes) -> None:
        with publishing(png, self._missing[png], self._receipt) as temporary:
            temporary.write_bytes(encoded)

    def reject(self, frame: Frame, problem: str) -> None:
        self._problems.setdefault(frame, problem)

    def finish(self) -> None:
        files, threads = self._files, self._context.slot.threads
        for frame in self._frames:
            if (png := files.file(frame, "png")) in self._missing and (
                kept := self._kept_file(frame)
            ):
                self._publish(png, kept.read_bytes())
        if self._problems:
            raise InputError(self._report())
        if files.segment not in self._missing:
            return
        from vizdask.outputs.video import to_video_frame  # FFmpeg is large
        from vizdask.tasks.movies.segments import writing_segment

        with writing_segment(files, self._look, self._encoded, threads) as add:
            for frame in files.frames[self._encoded :]:
                self._context.progress(f"encoding {frame.stamp}")
                png = files.file(frame, "png") if self._has_pngs else self._scratch.file(frame)
                add(frame, to_video_frame(self._read(self._kept_file(frame) or png)))

    def _report(self) -> str:
        steps: dict[str, list[str]] = {}
        for frame, problem in self._problems.items():
            steps.setdefault(problem, []).append(frame.step)
        file = self._work.spec.file
        lines = [
            f"{file}: t = {', '.join(names[:3])}{', …' * (len(names) > 3)}: {why}"
            for why, names in steps.items()
        ]
        return "\n".join(lines[:_MOST_PROBLEMS_SHOWN])

    def _read(self, path: Path) -> Array:
        size = self._work.style.size
        try:
            with Image.open(path) as image:
                if image.size != size:
                    raise InputError(
                        f"the frame is {image.width} × {image.height} pixels, not {size[0]} × "
                        f"{size[1]}. Save it with the campaign's 'size' as ImageResolution."
                    )
                pixels = np.array(on_white(image))
        except FileNotFoundError:
            raise InputError(
                f"{path.name} was not written. Save each step under the name given for it."
            ) from None
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            raise InputError(f"{path.name} is cut short, or is no picture.") from None
        # A state's frames have passed a better test, which lets a uniform field fill the picture.
        settings = self._work.spec.settings
        if settings.script and not settings.allow_blank and (pixels == pixels[0, 0]).all():
            raise InputError("the frame is blank. If that is right, set 'allow_blank: true'.")
        return pixels
