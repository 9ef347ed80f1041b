"""Running the user's program for the steps of a chunk that it has not drawn, and encoding them."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from PIL.Image import Image

from vizdask._util.files import digest_of, published, refresh, remove, temporary_beside
from vizdask.clusters.worker.slot import Context
from vizdask.config.campaign.placeholders import fill_in
from vizdask.config.units import counted, listed
from vizdask.errors import InputError
from vizdask.outputs.foreign_pictures import fitted, on_white, open_picture
from vizdask.store.kept_frames import KeptFrames
from vizdask.store.ownership import publishing, set_aside
from vizdask.tasks.command import in_short, run_program
from vizdask.tasks.movies.chunks import ChunkFiles, Frame
from vizdask.tasks.work import Work


@dataclass(frozen=True)
class CommandFrames(Work):
    ENTRY = "vizdask.tasks.command_frames:draw"
    files: ChunkFiles
    kept: KeptFrames
    arguments: tuple[str, ...]
    placeholders: Mapping[str, str]
    cwd: Path
    pattern: str  # of its frames, within its output
    named: Mapping[str, str | None]  # the files among its arguments, with their digests
    forced: frozenset[str]  # steps

    def source(self, frame: Frame) -> Path:
        return self.kept.file(frame.step, frame.key)


def draw(work: CommandFrames, context: Context) -> None:
    files, look = work.files, work.files.movie.look(())
    missing, encoded, keys = files.missing(look), files.encoded(look), work.kept.keys()
    frames = files.frames_for(missing, encoded)
    new = [f for f in frames if keys.get(f.step) != f.key or f.step in work.forced]
    context.facts["already_done"] = not new
    if new:
        _run(work, new, context)
    receipt = files.open_receipt()
    for frame in frames:
        if (png := files.file(frame, "png")) in missing:
            _open_kept(work, frame)
            with publishing(png, missing[png], receipt) as temporary:
                shutil.copyfile(work.source(frame), temporary)
        context.facts["frames"] = context.facts.get("frames", 0) + 1
    if files.segment in missing:
        _encode(work, look, encoded, context)


def _run(work: CommandFrames, frames: Sequence[Frame], context: Context) -> None:
    movie, seen = work.files.movie, -1
    values = {**work.placeholders, "times": ",".join(frame.step for frame in frames)}
    draft, pattern = temporary_beside(movie.folder), fill_in(work.pattern, values)
    draft.mkdir()

    def follow() -> None:
        nonlocal seen
        if (count := len(list(draft.glob(pattern)))) != seen:
            seen, line = count, in_short(work.arguments, values, movie.folder)
            context.progress(f"{line}, after {count} of {counted(len(frames), 'frame')}")

    try:
        run_program(work.arguments, values, draft, work.cwd, context, follow)
        drawn = sorted((file for file in draft.glob(pattern) if file.is_file()), key=_by_numbers)
        if len(drawn) != len(frames):
            others = [str(file.relative_to(draft)) for file in sorted(draft.rglob("*"))]
            raise InputError(
                f"for {counted(len(frames), 'step')} it wrote {counted(len(drawn), 'file')} that "
                f"'{pattern}' matches. It must write one into {{output}} for each of {{times}}."
                + f" It wrote {listed(others)}."
                * bool(others)
            )
        earlier = work.kept.by_step()
        for frame, file in zip(frames, drawn, strict=True):
            _keep(work, frame, file, earlier.get(frame.step, ()))
        _set_others_aside(work, draft, drawn, context)
    finally:
        remove(draft)
    if changed := [word for word in work.named if digest_of(work.cwd / word) != work.named[word]]:
        context.warn(
            f"{listed(changed)} changed during the run, so the next will draw {movie.folder} "
            "again. If the command writes that itself, give it 'inputs'."
        )


def _by_numbers(file: Path) -> list[tuple[float, str]]:
    """9 comes before 10, 0.25 before 0.5, and 5e-05 before 0.0001."""
    parts = re.split(r"((?:(?<=[/_=])-)?\d+(?:\.\d+)?(?:e[-+]\d+)?)", str(file))
    return [(float(part), "") if number % 2 else (0, part) for number, part in enumerate(parts)]


def _keep(work: CommandFrames, frame: Frame, file: Path, earlier: Sequence[Path]) -> None:
    if not (image := open_picture(file)):
        raise InputError(f"its {file.name} is cut short, or is no picture. Check 'frames'.")
    target, movie = work.source(frame), work.files.movie
    with published(target) as temporary:
        if image.format == "PNG":
            shutil.copyfile(file, temporary)
        else:
            on_white(image).save(temporary, "PNG")
        name = work.files.file(frame, "png")
        work.kept.make_way(set(earlier) - {target}, temporary, movie.output, name)


def _set_others_aside(
    work: CommandFrames, draft: Path, drawn: Sequence[Path], context: Context
) -> None:
    movie = work.files.movie
    if others := sorted({file for file in draft.rglob("*") if not file.is_dir()} - set(drawn)):
        for file in others:
            set_aside(file, movie.output, movie.folder / file.relative_to(draft))
        context.warn(
            f"The command of {movie.folder.parent.name} wrote files that are not its frames. "
            f"They are in {movie.output.set_aside}."
        )


def _encode(work: CommandFrames, look: str, encoded: int, context: Context) -> None:
    from vizdask.outputs.video import to_video_frame  # FFmpeg is large, and planning needs none
    from vizdask.tasks.movies.segments import writing_segment

    size = _movie_size(work, _open_kept(work, work.files.frames[0]).size)
    files = replace(work.files, movie=replace(work.files.movie, size=size))
    with writing_segment(files, look, encoded, context.slot.threads) as add:
        for frame in files.frames[encoded:]:
            context.progress(f"encoding {frame.stamp}")
            add(frame, to_video_frame(fitted(_open_kept(work, frame), size)))


def _movie_size(work: CommandFrames, size: tuple[int, int]) -> tuple[int, int]:
    """That of the first frame to be encoded, made even. Every chunk must have the same."""
    agreed = work.files.movie.receipts / f"size-{work.kept.program}"
    draft = temporary_beside(agreed)
    draft.mkdir()
    (draft / "x".join(str(side + side % 2) for side in size)).touch()
    with suppress(OSError):
        draft.rename(agreed)  # it fails if another chunk was first
    remove(draft)
    refresh(agreed.parent)
    width, height = next(agreed.iterdir()).name.split("x")
    return int(width), int(height)


def _open_kept(work: CommandFrames, frame: Frame) -> Image:
    if not (image := open_picture(work.source(frame))):
        work.source(frame).unlink(missing_ok=True)
        raise InputError(f"the frame that was kept of {frame.stamp} is damaged. Run again.")
    return image
