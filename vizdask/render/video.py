"""H.264 that browsers and PowerPoint play, encoded in segments and joined without re-encoding."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace

from vizdask.arrays import Array

_BT709 = 1
_OPTIONS = {
    "preset": "veryfast",
    "crf": "18",
    # Without B-frames every segment's time stamps follow on from the last one's.
    "x264-params": "bframes=0:stitchable=1",
}


def to_video_frame(frame: Array) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(frame, format="rgb24").reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
    )


@contextmanager
def segment_writer(
    path: Path, size: tuple[int, int], fps: float, threads: int
) -> Iterator[Callable[[av.VideoFrame], None]]:
    """Gives the function that adds the next frame."""
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=_rate(fps), options=_OPTIONS)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        codec = stream.codec_context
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
