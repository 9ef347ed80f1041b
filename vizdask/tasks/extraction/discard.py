"""Removing caches that have served their run, and are too large to leave."""

from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import remove
from vizdask.clusters.worker.slot import Context
from vizdask.tasks.work import Work


@dataclass(frozen=True)
class Discard(Work):
    ENTRY = "vizdask.tasks.extraction.discard:discard"
    paths: tuple[Path, ...]


def discard(work: Discard, context: Context) -> None:
    for path in work.paths:
        remove(path)
