"""Small pictures of outputs, for the live page and the gallery."""

import io
import math
from contextlib import suppress
from pathlib import Path

from PIL import Image

from vizdask._util.files import fingerprint, published, refresh, stamp
from vizdask.outputs.png import decode_own_png
from vizdask.store.paths import OutputFolder

_WIDTH = 640


def frame_files(output: OutputFolder, view: str, variable: str) -> list[Path]:
    return sorted(output.frames(view, variable).glob("[0-9]*.png"))


def latest_frame(
    output: OutputFolder, view: str, variable: str, has_pngs: bool, since: float
) -> bytes | None:
    """The furthest frame that was written since then, or else the newest."""
    folder = output.frames(view, variable) if has_pngs else output.receipts(view, variable)
    refresh(folder)
    files = folder.glob("[0-9]*.png" if has_pngs else "[0-9]*.mp4")
    written = {}
    # From the end, so that a growing movie costs one look at a file however long it is.
    for file in sorted(files, key=lambda file: (len(file.name), file.name), reverse=True):
        written[file] = (stamp(file) or (0, 0))[1]
        if written[file] >= since * 1e9:
            break
    return small_jpeg(max(written, key=written.__getitem__)) if written else None


def poster(output: OutputFolder, source: Path, frame: int) -> bytes | None:
    """Of a PNG, or of that frame of a movie. It is kept for the next report."""
    name = str(source.relative_to(output.root))
    kept = output.caches / f"{fingerprint(name, stamp(source), frame)}.jpg"
    with suppress(OSError):
        return kept.read_bytes()
    if picture := small_jpeg(source, frame):
        with suppress(OSError), published(kept) as temporary:
            temporary.write_bytes(picture)
    return picture


def small_jpeg(source: Path, frame: int | None = None) -> bytes | None:
    """Of a movie's last frame, unless one is given. None if the file is absent or damaged."""
    try:
        image = _open_png(source) if source.suffix == ".png" else _decode(source, frame)
        image = image.reduce(max(round(image.width / _WIDTH), 1)).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    image.save(encoded := io.BytesIO(), "JPEG", quality=72)
    return encoded.getvalue()


def _open_png(file: Path) -> Image.Image:
    pixels = decode_own_png(file.read_bytes())
    return Image.open(file) if pixels is None else Image.fromarray(pixels)


def _decode(movie: Path, frame: int | None) -> Image.Image:
    import av  # FFmpeg is large, and PNGs need none of it

    try:
        with av.open(f"file:{movie}") as container:
            rate = container.streams.video[0].average_rate or 1
            wanted = math.inf if frame is None else frame / rate
            # To the key frame before it.
            container.seek(int(min((wanted + 0.5 / rate) * av.time_base, container.duration or 0)))
            frames = container.decode(video=0)
            chosen = next(frames)
            while chosen.time < wanted - 0.5 / rate and (later := next(frames, None)):
                chosen = later
            return Image.fromarray(chosen.to_ndarray(format="rgb24"))
    except (av.FFmpegError, StopIteration, IndexError) as error:
        raise ValueError(error) from None
