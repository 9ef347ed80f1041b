"""The rule for every file that users can see.

vizdask deletes or overwrites a file only if it wrote that file and can make it again. Its other
outputs are moved aside. Anyone else's file in the way is refused before the run, and moved aside
if it comes later or the run is forced.
"""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vizdask._util.files import published
from vizdask.config.units import counted, listed
from vizdask.errors import InputError, Place
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt


def refusal(files: Sequence[Path], output: OutputFolder, fix: str) -> InputError:
    names = listed([os.path.relpath(file, output.root) for file in files], 10)
    return Place(output.root).error(
        f"{counted(len(files), 'file')} that vizdask did not write "
        f"{'is' if len(files) == 1 else 'are'} in the way: {names}. {fix}"
    )


@contextmanager
def publishing(file: Path, key: str, receipt: Receipt) -> Iterator[Path]:
    """A temporary path, which becomes the output if the block succeeds."""
    with published(file) as draft:
        yield draft
        make_way(file, draft, receipt)
        receipt.record(file, key, draft)


def make_way(file: Path, draft: Path, receipt: Receipt) -> None:
    """Afterwards `draft` may be renamed to `file`."""
    if receipt.claim(file) not in ("absent", "remakeable") and not _is_same(file, draft):
        set_aside(file, receipt.output)


def discard(file: Path, receipt: Receipt) -> None:
    """Takes away an output of ours that would pass for a current one."""
    claim = receipt.claim(file)
    if claim == "remakeable":
        file.unlink()
    elif claim == "unique":
        set_aside(file, receipt.output)


def set_aside(file: Path, output: OutputFolder, name: Path | None = None) -> Path:
    """It keeps its place within the folder, unless `name` gives another. Nothing is replaced."""
    wanted = output.set_aside / (name or file).relative_to(output.root)
    numbered = (wanted.with_stem(f"{wanted.stem}~{number}") for number in itertools.count(2))
    target = next(path for path in itertools.chain([wanted], numbered) if not os.path.lexists(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)  # a view's folder may be a link to another file system
    return target


def write_text(file: Path, text: str, output: OutputFolder) -> None:
    """For files that users go on to edit, which therefore have no receipt."""
    with published(file) as draft:
        draft.write_text(text, encoding="utf-8")
        if os.path.lexists(file) and not _is_same(file, draft):
            set_aside(file, output)


def what_was_set_aside(output: OutputFolder) -> str | None:
    """In words, for the end of a run."""
    names = sorted(
        str(path.relative_to(output.set_aside))
        for path in output.set_aside.rglob("*")
        if path.is_symlink() or not path.is_dir()
    )
    if not names:
        return None
    return (
        f"{counted(len(names), 'file')} that vizdask cannot make again "
        f"{'was' if len(names) == 1 else 'were'} moved to {output.set_aside}: {listed(names, 3)}."
    )


def _is_same(file: Path, draft: Path) -> bool:
    """Then it has just been made again."""
    if file.is_symlink() or draft.is_symlink():
        return file.is_symlink() and draft.is_symlink() and file.readlink() == draft.readlink()
    return filecmp.cmp(file, draft, shallow=False)
