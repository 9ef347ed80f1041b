"""Running the user's own program behind the barricade."""

import errno
import os
import shlex
import shutil
import stat
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import digest_of, remove, temporary_beside
from vizdask.clusters.worker.slot import Context, ProgramFailedError
from vizdask.config.campaign.placeholders import fill_in
from vizdask.config.units import MB
from vizdask.errors import InputError
from vizdask.store.ownership import make_way, set_aside
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import OUTDATED, Receipt
from vizdask.tasks.work import Work

COMMAND_RECEIPT = "command.jsonl"


@dataclass(frozen=True)
class Command(Work):
    """Runs the user's program for one variable."""

    ENTRY = "vizdask.tasks.command:run_command"
    output: OutputFolder
    receipt: Path
    arguments: tuple[str, ...]
    placeholders: Mapping[str, str]
    cwd: Path
    key: str
    target: Path
    named: Mapping[str, str | None]  # its arguments that may be files, with their digests

    @property
    def mark(self) -> Path:
        """Recorded last, so that it shows that publishing ran to its end."""
        return self.receipt.with_suffix(".end")

    def open_receipt(self) -> Receipt:
        return Receipt(self.receipt, self.output)

    def why_not_done(self) -> str | None:
        receipt = self.open_receipt()
        reasons = (receipt.why_not(file, self.key) for file in [self.mark, *receipt.files()])
        if why := next(filter(None, reasons), None if self.target.is_dir() else "missing"):
            return why
        notes = receipt.notes()
        read, earlier = self.named.keys() - set(notes.get("written", ())), notes.get("named", {})
        return OUTDATED if any(earlier.get(word) != self.named[word] for word in read) else None


def run_command(work: Command, context: Context) -> None:
    if not work.why_not_done():  # an attempt whose worker was lost may have finished
        context.facts["already_done"] = True
        return
    draft = temporary_beside(work.target)
    draft.mkdir()
    try:
        context.progress(in_short(work.arguments, work.placeholders, work.target))
        before = _digests(work)
        run_program(work.arguments, work.placeholders, draft, work.cwd, context)
        _publish(draft, work, _named_files(work, before))
    finally:
        remove(draft)


def in_short(arguments: Sequence[str], placeholders: Mapping[str, str], target: Path) -> str:
    """For displays. Paths lose their folders, which would crowd out the rest."""
    values = {**placeholders, "output": str(target)}
    words = (fill_in(argument, values) for argument in arguments)
    return shlex.join(Path(w).name if w.startswith("/") else w for w in words)[:80]


def run_program(
    arguments: Sequence[str],
    placeholders: Mapping[str, str],
    draft: Path,
    cwd: Path,
    context: Context,
    follow: Callable[[], None] | None = None,
) -> None:
    """`draft` is its `{output}`. `follow` is called every second while it runs."""
    words = [fill_in(argument, {**placeholders, "output": str(draft)}) for argument in arguments]
    environment = {**os.environ, "PWD": str(cwd), **context.slot.environment()}
    try:
        process = subprocess.Popen(words, cwd=cwd, env=environment)
    except OSError as error:
        raise InputError(
            f"'{words[0]}' cannot be started: {error.strerror}. Check its name and its "
            "permissions, or load its module in the profile's 'setup'."
        ) from None
    while follow and process.returncode is None:
        follow()
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
    if status := process.wait():
        if shutil.disk_usage(draft.parent).free < MB:  # every other task would fail alike
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(draft.parent))
        raise ProgramFailedError(words[0], status)


def _publish(draft: Path, work: Command, notes: Mapping[str, object]) -> None:
    """Only the program could make its earlier files again, so none is deleted."""
    receipt = work.open_receipt()
    folders, files = _contents(draft, work.target)
    earlier = [file for file in receipt.files() if file != work.mark and os.path.lexists(file)]
    if earlier and not files:
        raise InputError(
            f"it exited with 0 but wrote nothing, so its earlier output stays in {work.target}. "
            "If there is now nothing to write, move that folder away."
        )
    work.mark.unlink(missing_ok=True)
    for file in filter(receipt.is_ours, earlier):
        receipt.amend(file, unique=True)
        if file not in files:
            set_aside(file, work.output)
    for folder, mode in folders.items():
        if os.path.lexists(folder) and not folder.is_dir():
            set_aside(folder, work.output)
        folder.mkdir(mode, exist_ok=True)
    for file, new in files.items():
        make_way(file, new, receipt)
        receipt.record(file, work.key, new)
        shutil.move(new, file)
    receipt.keep_only(files)
    receipt.note(notes)
    work.mark.touch()
    receipt.record(work.mark, work.key)


def _contents(draft: Path, target: Path) -> tuple[dict[Path, int], dict[Path, Path]]:
    """The folders that it will have, with their modes, and each file with where that is now."""
    folders, files = {}, {}
    for path in [draft, *sorted(draft.rglob("*"))]:
        if path.is_symlink() and (goal := path.readlink()).is_relative_to(draft):
            path.unlink()  # the draft's name is about to go
            path.symlink_to(os.path.relpath(goal, path.parent))
        if path.is_dir() and not path.is_symlink():
            path.chmod(mode := stat.S_IMODE(path.stat().st_mode) | stat.S_IRWXU)  # to empty it
            folders[target / path.relative_to(draft)] = mode
        else:
            files[target / path.relative_to(draft)] = path
    return folders, files


def _digests(work: Command) -> dict[str, str | None]:
    return {word: digest_of(work.cwd / word) for word in work.named}


def _named_files(work: Command, before: Mapping[str, str | None]) -> dict[str, object]:
    """A file among its arguments is an input, unless the program is seen to write it.

    One that merely changes while it runs may be the user's doing, so that must happen twice in a
    row. Inside a case it may be the solver's, however often it happens.
    """
    earlier = work.open_receipt().notes()
    cases = [work.placeholders[key] for key in ("case", "baseline") if key in work.placeholders]
    changed = [word for word, now in _digests(work).items() if now != before[word]]
    written = [
        word
        for word in changed
        if work.named[word] is None
        or word in (*earlier.get("written", ()), *earlier.get("changed", ()))
    ]
    outside = [w for w in changed if not any(map((work.cwd / w).resolve().is_relative_to, cases))]
    return {"named": dict(work.named), "changed": outside, "written": written}
