"""One variable on one view: the tasks that make it, and the files that it has so far."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vizdask.planning.reruns.origins import Basis
from vizdask.planning.task import Task
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt
from vizdask.tasks.specs import Command, movie_key
from vizdask.tasks.work import Painting


@dataclass
class Output:
    """It has no tasks if an earlier run made it, and this campaign does not."""

    folder: OutputFolder
    view: str  # after its case's name, if there are several
    variable: str
    tasks: list[Task] = field(default_factory=list)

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
    def private(self) -> Path:
        return self.folder.receipts(self.view, self.variable)

    @property
    def origin_file(self) -> Path:
        return self.private / "origin.json"

    @property
    def basis(self) -> Basis:
        return next(task.basis for task in self.tasks if task.basis)

    @property
    def paintings(self) -> list[Painting]:
        return [task.work for task in self.tasks if isinstance(task.work, Painting)]

    @property
    def command(self) -> Command | None:
        return next((task.work for task in self.tasks if isinstance(task.work, Command)), None)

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
        """Its movie and what is in its folder, whoever wrote them."""
        files = {self.movie} if os.path.lexists(self.movie) else set()
        with suppress(OSError):
            files.update(self.frames.iterdir())
        return files

    def segments(self) -> list[Path]:
        return sorted(self.private.glob("[0-9]*.mp4"), key=lambda path: int(path.stem))

    def movie_has_the_segments(self) -> bool:
        """By the receipts, since a copy of the folder may have other file times."""
        receipt, segments = self.recorded.get(self.movie), self.segments()
        stamps = [
            Receipt(s.with_suffix(".jsonl"), self.folder).latest(s)["stamp"] for s in segments
        ]
        key = movie_key(segments, [each and tuple(each) for each in stamps])
        return bool(
            receipt and receipt.is_ours(self.movie) and receipt.latest(self.movie)["key"] == key
        )


def planned_outputs(folder: OutputFolder, tasks: Iterable[Task]) -> list[Output]:
    grouped = defaultdict(list)
    for task in tasks:
        if task.output:
            grouped[task.output].append(task)
    return [Output(folder, *name, group) for name, group in grouped.items()]


def other_outputs(folder: OutputFolder, planned: Iterable[Output]) -> Iterator[Output]:
    known = {output.private for output in planned}
    for parent, names, files in os.walk(folder.done):
        names[:] = [name for name in names if Path(parent, name) not in known]
        if any(name.endswith(".jsonl") for name in files):
            view, _, variable = os.path.relpath(parent, folder.done).rpartition("/")
            yield Output(folder, view, variable)
