"""A chunk of a movie's frames: the files that it has, and the key of what each one shows."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vizdask._util.files import fingerprint
from vizdask.config.campaign.schema import Format
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt
from vizdask.tasks.movies.aiming import Aiming
from vizdask.tasks.movies.ranges import Limits, Ranges


class Frame(NamedTuple):
    position: int  # its number in the movie
    stamp: str  # such as "t = 0.5"
    steps: tuple[str, ...]  # the case's, and then any baseline's
    key: str  # of the data of those steps
    layer: int = 0  # a sweep's plane

    @property
    def step(self) -> str:
        return self.steps[0]


@dataclass(frozen=True, eq=False)
class Chunk:
    """The frames that one task draws. Many movies share it."""

    number: int
    frames: tuple[Frame, ...]

    @cached_property
    def key(self) -> str:
        return fingerprint(self.frames)


@dataclass(frozen=True)
class MovieFiles:
    """Where one variable on one view goes, and what all its frames have in common."""

    output: OutputFolder
    folder: Path
    receipts: Path
    size: tuple[int, int]
    fps: float
    shown: str  # the key of all else that its values depend on
    style: str  # and of all else that its pixels depend on, but for its ranges
    ranges: Ranges
    is_growing: bool = False  # a segment that came frame by frame is large, so it is made again
    aiming: Aiming | None = None  # of a scene
    shape_follows_ranges: bool = False  # so its npy files depend on those too

    @cached_property
    def seen(self) -> str:
        """`shown`, with a scene's camera as it is when this is first asked for."""
        return self.shown + (self.aiming.digest() if self.aiming else "")

    def look(self, limits: Sequence[Limits] | None) -> str:
        return look_of(self.seen, self.style, limits)

    def segment_key(self, look: str, chunk: Chunk) -> str:
        key = fingerprint(look, chunk.key, self.fps)
        return f"{len(chunk.frames)}-{key}" + "+" * self.is_growing


def look_of(shown: str, style: str, limits: Sequence[Limits | None] | None) -> str:
    """The key of all that a movie's frames have in common."""
    return fingerprint(shown, style, limits)


def frames_in(segment_key: str | None) -> int:
    count = (segment_key or "").partition("-")
    return int(count[0]) if count[1] else 0


def movie_key(segment_keys: Sequence[str]) -> str:
    return fingerprint(segment_keys)


@dataclass(frozen=True)
class ChunkFiles:
    movie: MovieFiles
    chunk: Chunk
    formats: tuple[Format, ...]

    @property
    def frames(self) -> tuple[Frame, ...]:
        return self.chunk.frames

    @cached_property
    def segment(self) -> Path:
        return self.movie.receipts / f"{self.chunk.number}.mp4"

    def aimed(self) -> "ChunkFiles":
        """With the camera that a task has fitted since it was planned."""
        return replace(self, movie=replace(self.movie))

    def open_receipt(self) -> Receipt:
        return Receipt(self.segment.with_suffix(".jsonl"), self.movie.output)

    def file(self, frame: Frame, kind: Format) -> Path:
        return self.segment if kind == "mp4" else self.movie.folder / f"{frame.position:06d}.{kind}"

    def files(self) -> list[Path]:
        stills = [self.file(f, kind) for kind in self.formats if kind != "mp4" for f in self.frames]
        return stills + [self.segment] * ("mp4" in self.formats)

    def value_key(self, frame: Frame) -> str:
        return f"{self.movie.seen}/{frame.key}"

    def note_name(self, frame: Frame) -> str:
        return f"{frame.position}/{self.value_key(frame)}"

    def keys(self, look: str) -> dict[Path, str]:
        """Every file to be written, with the key of what it shows."""
        keys: dict[Path, str] = {}
        for kind in (kind for kind in self.formats if kind in ("npy", "vtp")):
            ranges = look * (kind == "npy" and self.movie.shape_follows_ranges)
            keys |= {self.file(f, kind): self.value_key(f) + ranges for f in self.frames}
        for frame in self.frames if "png" in self.formats else ():
            keys[self.file(frame, "png")] = fingerprint(look, frame.key, frame.stamp)
        if "mp4" in self.formats:
            keys[self.segment] = self.movie.segment_key(look, self.chunk)
        return keys

    def missing(self, look: str) -> dict[Path, str]:
        """Those of the files that are absent, damaged or out of date."""
        receipt = self.open_receipt()
        return {file: key for file, key in self.keys(look).items() if not receipt.holds(file, key)}

    def encoded(self, look: str) -> int:
        """How many of its first frames an earlier, shorter segment holds."""
        receipt = self.open_receipt()
        count = frames_in(receipt.latest(self.segment)["key"])
        key = self.movie.segment_key(look, Chunk(0, self.frames[:count]))
        return count if receipt.holds(self.segment, key) else 0

    def frames_for(self, files: Container[Path], encoded: int) -> list[Frame]:
        """Those that must be drawn to write these files."""
        return [
            frame
            for number, frame in enumerate(self.frames)
            if any(
                self.file(frame, kind) in files and (kind != "mp4" or number >= encoded)
                for kind in self.formats
            )
        ]
