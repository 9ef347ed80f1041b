"""Listing a variable's geometry files with their times, for ParaView."""

from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import fingerprint, is_there
from vizdask.clusters.worker.slot import Context
from vizdask.store.ownership import publishing
from vizdask.store.receipts import Receipt
from vizdask.tasks.work import Work

COLLECTION_RECEIPT = "collection.jsonl"


@dataclass(frozen=True)
class Collect(Work):
    ENTRY = "vizdask.tasks.movies.collection:collect"
    receipt: Receipt
    files: tuple[tuple[float, str], ...]  # their times, and their paths from beside the target
    target: Path

    @property
    def key(self) -> str:
        return fingerprint(self.files)


def collect(work: Collect, context: Context) -> None:
    from vizdask.outputs.vtp import write_pvd  # planning needs no kernel

    with publishing(work.target, work.key, work.receipt) as draft:
        write_pvd(draft, (file for file in work.files if is_there(work.target.parent / file[1])))
