"""Joining a movie's segments."""

from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import refresh
from vizdask.clusters.worker.slot import Context
from vizdask.errors import Place
from vizdask.store.ownership import publishing
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt
from vizdask.tasks.movies.chunks import frames_in, movie_key
from vizdask.tasks.work import Work

MOVIE_RECEIPT = "movie.jsonl"


@dataclass(frozen=True)
class Join(Work):
    ENTRY = "vizdask.tasks.movies.join:join"
    output: OutputFolder
    segments: tuple[Path, ...]
    fps: float
    target: Path
    follows_others: bool = False  # the segments of earlier chunks come first, as they are


def segments_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.mp4"), key=lambda path: int(path.stem))


def recorded_key(segment: Path, output: OutputFolder) -> str:
    return Receipt(segment.with_suffix(".jsonl"), output).latest(segment)["key"] or ""


def join(work: Join, context: Context) -> None:
    from vizdask.outputs.video import join_segments  # FFmpeg is large, and planning needs none

    refresh((first := work.segments[0]).parent)
    others = segments_in(first.parent) if work.follows_others else []
    every = [*(other for other in others if int(other.stem) < int(first.stem)), *work.segments]
    keys = [recorded_key(segment, work.output) for segment in every]
    receipt = Receipt(first.with_name(MOVIE_RECEIPT), work.output)
    if receipt.holds(work.target, movie_key(keys)):
        return
    segments = [s for s, key in zip(every, keys, strict=True) if not key.startswith("0-")]
    if not segments:
        raise Place(work.target).error("all its steps were removed before they could be read.")
    with publishing(work.target, movie_key(keys), receipt) as temporary:
        count, expected = join_segments(segments, temporary, work.fps), sum(map(frames_in, keys))
        if count != expected:
            raise Place(work.target).error(
                f"its segments hold {count} frames, not {expected}. Run with --force."
            )
