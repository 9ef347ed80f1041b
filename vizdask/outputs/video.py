"""H.264 that browsers and PowerPoint play, encoded in segments and joined without re-encoding."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from vizdask._util.arrays import Array, Real
from vizdask._util.jit import kernel

_BT709 = 1
X264_OPTIONS = {
    # With CABAC, deblocking and 8×8 blocks, as true and as small as "veryfast" in half the time.
    "preset": "ultrafast",
    "crf": "19",
    # Without B-frames every segment's time stamps follow on from the last one's.
    "x264-params": "bframes=0:stitchable=1:cabac=1:deblock=0,0:8x8dct=1",
}


def to_video_frame(frame: Array) -> av.VideoFrame:
    """Both sides of the frame must be even."""
    video = av.VideoFrame(frame.shape[1], frame.shape[0], "yuv420p")
    planes: Sequence[Any] = video.planes
    luma, blue, red = (np.frombuffer(p, np.uint8).reshape(-1, p.line_size) for p in planes)
    _to_bt709(frame.view(np.uint32)[..., 0], luma, blue, red)
    return video


@kernel
def _channels(pixel: int) -> tuple[Real, Real, Real]:
    r, g, b = np.int32(pixel & 255), np.int32(pixel >> 8 & 255), np.int32(pixel >> 16 & 255)
    return np.float32(r), np.float32(g), np.float32(b)


@kernel
def _to_bt709(rows: Array, luma: Array, blue: Array, red: Array) -> None:
    """In the limited range. Chroma is the mean of four pixels."""
    width, real = rows.shape[1], np.float32
    for row in range(len(rows) // 2):
        for own in (2 * row, 2 * row + 1):  # they are then still in the cache for their chroma
            pixels, out = rows[own], luma[own]
            for i in range(width):
                r, g, b = _channels(pixels[i])
                out[i] = np.int32(
                    real(0.182586) * r + real(0.614231) * g + real(0.062007) * b + real(16.5)
                )
        upper, lower, to_blue, to_red = rows[2 * row], rows[2 * row + 1], blue[row], red[row]
        for i in range(width // 2):
            one, two = _channels(upper[2 * i]), _channels(upper[2 * i + 1])
            three, four = _channels(lower[2 * i]), _channels(lower[2 * i + 1])
            r = real(0.25) * (one[0] + two[0] + three[0] + four[0])
            g = real(0.25) * (one[1] + two[1] + three[1] + four[1])
            b = real(0.25) * (one[2] + two[2] + three[2] + four[2])
            to_blue[i] = np.int32(
                real(0.439216) * b - real(0.100644) * r - real(0.338572) * g + real(128.5)
            )
            to_red[i] = np.int32(
                real(0.439216) * r - real(0.398942) * g - real(0.040274) * b + real(128.5)
            )


@contextmanager
def segment_writer(
    path: Path, size: tuple[int, int], fps: float, threads: int
) -> Iterator[Callable[[av.VideoFrame], None]]:
    """Gives the function that adds the next frame."""
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=_rate(fps), options=X264_OPTIONS)
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt = "yuv420p"
        codec.thread_count, codec.thread_type = threads, "FRAME"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG
        count = 0

        def add(frame: av.VideoFrame) -> None:
            nonlocal count
            frame.pts, count = count, count + 1
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode(None))


def join_segments(segments: Sequence[Path], path: Path, fps: float) -> int:
    """Returns the number of frames."""
    count, stream = 0, None
    # With the index at the front, a browser can play the movie before it has all of it.
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as movie:
        for segment in segments:
            with av.open(f"file:{segment}") as source:
                stream = stream or movie.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        packet.time_base = 1 / _rate(fps)
                        packet.pts, packet.dts, packet.duration = count, count, 1
                        packet.stream = stream
                        movie.mux(packet)
                        count += 1
    return count


def _rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)
