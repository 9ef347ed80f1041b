"""Small pictures of outputs, for the live page and the gallery."""

import io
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
    return _jpeg(max(written, key=written.__getitem__), last=True) if written else None


def poster(output: OutputFolder, view: str, variable: str, has_movie: bool) -> bytes | None:
    """From well into the movie, since flows start dull. It is kept for the next report."""
    frames, movie = frame_files(output, view, variable), output.movie(view, variable)
    source = movie if has_movie or not frames else frames[len(frames) * 2 // 3]
    kept = output.caches / f"{fingerprint(view, variable, source.name, stamp(source))}.jpg"
    with suppress(OSError):
        return kept.read_bytes()
    if picture := _jpeg(source, last=False):
        with suppress(OSError), published(kept) as temporary:
            temporary.write_bytes(picture)
    return picture


def _jpeg(source: Path, last: bool) -> bytes | None:
    """None if the file is absent or damaged."""
    try:
        image = _open_png(source) if source.suffix == ".png" else _decode(source, last)
        image = image.reduce(max(round(image.width / _WIDTH), 1)).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    image.save(encoded := io.BytesIO(), "JPEG", quality=72)
    return encoded.getvalue()


def _open_png(file: Path) -> Image.Image:
    pixels = decode_own_png(file.read_bytes())
    return Image.open(file) if pixels is None else Image.fromarray(pixels)


def _decode(movie: Path, last: bool) -> Image.Image:
    import av  # FFmpeg is large, and PNGs need none of it

    try:
        with av.open(f"file:{movie}") as container:
            if not last:  # to a key frame, which needs no others decoded
                container.seek((container.duration or 0) * 2 // 3)
            frames = container.decode(video=0)
            chosen = next(frames)
            for chosen in frames if last else ():  # noqa: B007
                pass
            return Image.fromarray(chosen.to_ndarray(format="rgb24"))
    except (av.FFmpegError, StopIteration, IndexError) as error:
        raise ValueError(error) from None
