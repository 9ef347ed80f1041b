"""Which tasks are still to be done, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vizdask._util.files import TEMPORARY_SUFFIX, remove
from vizdask.planning.task import Task
from vizdask.store.paths import OutputFolder
from vizdask.tasks import specs
from vizdask.tasks.work import Painting, Published, Stored


@dataclass
class Remaining:
    tasks: list[Task] = field(default_factory=list)
    frames: Counter[str] = field(default_factory=Counter)  # to draw, by task
    files: set[Path] = field(default_factory=set)  # frames, segments and movies to write
    reasons: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))


def what_remains(tasks: Sequence[Task], force: bool) -> Remaining:
    remaining, wanted, new_segments = Remaining(), set[str](), set[str]()
    for task in tasks:
        reasons: Iterable[str | None] = ()
        if isinstance(work := task.work, Painting):
            receipt, outputs = work.open_receipt(), work.outputs()
            why = {f: "forced" if force else receipt.why_not(f, key) for f, key in outputs.items()}
            remaining.files |= (files := {file for file in why if why[file]})
            remaining.frames[task.id] = len(work.frames_for(files))
            reasons = why.values()
            if why.get(work.segment):
                new_segments.add(task.id)
        elif isinstance(work, specs.Join) and new_segments.intersection(task.after):
            wanted.add(task.id)
        elif isinstance(work, specs.Join | specs.Command):
            reasons = ["forced" if force else work.why_not_done()]
        if task.output and (found := set(filter(None, reasons))):
            remaining.reasons[task.output] |= found
            wanted.add(task.id)

    # Samples and maps are made only for an output that needs them.
    needed: set[str] = set()
    for task in reversed(tasks):
        stored = task.work if task.id in needed and isinstance(task.work, Stored) else None
        if stored and (force or not stored.is_done()):
            wanted.add(task.id)
        if task.id in wanted:
            needed.update(task.after, task.waits)
    for task in tasks:
        if task.id in wanted:
            after, waits = (
                tuple(i for i in ids if i in wanted) for ids in (task.after, task.waits)
            )
            remaining.files.update([task.work.target] if isinstance(task.work, specs.Join) else [])
            remaining.tasks.append(replace(task, after=after, waits=waits))
    return remaining


def forget(tasks: Iterable[Task]) -> None:
    """Nothing that these tasks made before counts any longer."""
    for task in tasks:
        if isinstance(work := task.work, Stored):
            for path in work.products():
                path.unlink(missing_ok=True)
        elif isinstance(work, Published):
            work.open_receipt().revoke()


def remove_temporaries(output: OutputFolder, tasks: Iterable[Task]) -> None:
    """What killed attempts left unfinished."""
    folders = {output.root, output.private, output.store}
    for task in tasks:
        if task.output:
            folders.add(output.frames(*task.output).parent)
        if isinstance(task.work, Painting):
            folders.update([task.work.folder, task.work.receipt.parent])
    for folder in folders:
        for path in folder.glob(f".*{TEMPORARY_SUFFIX}"):
            remove(path)
