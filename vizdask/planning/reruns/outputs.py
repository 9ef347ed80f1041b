"""One variable on one view: what this run makes of it, and the files that it has so far."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vizdask._util.files import TEMPORARY_SUFFIX, remove
from vizdask.config.campaign.schema import Format
from vizdask.config.validation import StageName
from vizdask.planning.reruns.origins import Basis
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt
from vizdask.tasks.command import Command
from vizdask.tasks.movies.chunks import ChunkFiles, Frame, movie_key
from vizdask.tasks.movies.join import segments_in

FIGURES_RECEIPT = "figures.jsonl"


@dataclass(eq=False)
class Output:
    """It has no chunks and no command if an earlier run made it, and this campaign does not."""

    folder: OutputFolder
    view: str  # after its case's name, if there are several
    variable: str
    stage: StageName = "base"
    basis: Basis = field(default_factory=lambda: Basis(None))
    chunks: list[ChunkFiles] = field(default_factory=list)
    time_of: Callable[[Frame], float] | None = None  # if its frames show different steps
    command: Command | None = None
    figures: list[Path] = field(default_factory=list)  # tables and plots, beside its movie
    first_chunk: int = 0  # that this plan sees, while it follows a solver
    reads_case: bool = False  # a program draws it, and not from the store
    reasons: set[str] = field(default_factory=set)  # why this run works on it, if it does
    to_write: set[Path] = field(default_factory=set)  # frames, segments and the movie

    @property
    def key(self) -> tuple[str, str]:
        return self.view, self.variable

    @property
    def name(self) -> str:
        return f"{self.view}/{self.variable}"

    @property
    def frames(self) -> Path:
        return self.folder.frames(self.view, self.variable)

    @property
    def movie(self) -> Path:
        return self.folder.movie(self.view, self.variable)

    @property
    def collection(self) -> Path:
        return self.movie.with_suffix(".pvd")

    @property
    def private(self) -> Path:
        return self.folder.receipts(self.view, self.variable)

    @property
    def origin_file(self) -> Path:
        return self.private / "origin.json"

    @property
    def formats(self) -> tuple[Format, ...]:
        return self.chunks[0].formats if self.chunks else ()

    def figures_receipt(self) -> Receipt:
        return Receipt(self.private / FIGURES_RECEIPT, self.folder)

    @cached_property
    def recorded(self) -> dict[Path, Receipt]:
        """The files that users see, of all that any run has written for it."""
        receipts = (Receipt(path, self.folder) for path in sorted(self.private.glob("*.jsonl")))
        return {
            file: receipt
            for receipt in receipts
            for file in receipt.files()
            if file.parent != self.private
        }

    def present(self) -> set[Path]:
        """Its movie, its figures and what is in its folder, whoever wrote them."""
        figures = [*self.figures, *self.figures_receipt().files()]
        files = set(filter(os.path.lexists, [self.movie, self.collection, *figures]))
        with suppress(OSError):
            files.update(self.frames.iterdir())
        return files

    def segments(self) -> list[Path]:
        return segments_in(self.private)

    def movie_has_the_segments(self) -> bool:
        """By the receipts, since a copy of the folder may have other file times."""
        receipt, segments = self.recorded.get(self.movie), self.segments()
        lines = [Receipt(s.with_suffix(".jsonl"), self.folder).latest(s) for s in segments]
        # Version 0.1 knew a movie by its segments' names, sizes and times.
        stamps = [
            (s.name, tuple(line["stamp"] or ())) for s, line in zip(segments, lines, strict=True)
        ]
        first_key = hashlib.blake2b(repr((stamps,)).encode(), digest_size=12).hexdigest()
        keys = movie_key([line["key"] for line in lines]), first_key
        return bool(
            receipt and receipt.is_ours(self.movie) and receipt.latest(self.movie)["key"] in keys
        )

    def revoke(self) -> None:
        """Its files count as out of date."""
        for path in self.private.glob("*.jsonl"):
            Receipt(path, self.folder).revoke()


def remove_temporaries(folder: OutputFolder, outputs: Iterable[Output]) -> None:
    """What killed attempts left unfinished."""
    parents = {folder.root, folder.private, folder.caches, folder.cameras, folder.extracts}
    parents.update(folder.extracts.glob("*/"), folder.kept_frames.glob("*/*/"))
    for output in outputs:
        parents.update(
            [output.frames.parent, *[output.frames, output.private] * (not output.command)]
        )
    for parent in parents:
        for path in parent.glob(f".*{TEMPORARY_SUFFIX}"):
            remove(path)


def other_outputs(folder: OutputFolder, planned: Iterable[Output]) -> Iterator[Output]:
    known = {output.private for output in planned}
    for parent, names, files in os.walk(folder.done):
        names[:] = [name for name in names if Path(parent, name) not in known]
        if any(name.endswith(".jsonl") for name in files):
            view, _, variable = os.path.relpath(parent, folder.done).rpartition("/")
            yield Output(folder, view, variable)
