"""Running the user's own program behind the barricade."""

import errno
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from vizdask.clusters.seat import Context, ProgramFailedError
from vizdask.engines.receipts import Receipt
from vizdask.engines.specs import Command
from vizdask.errors import InputError
from vizdask.files import remove, temporary_beside
from vizdask.units import MB


def run_command(work: Command, context: Context) -> None:
    if not work.why_not_done():  # an attempt whose worker was lost may have finished
        context.facts["already_done"] = True
        return
    output = temporary_beside(work.target)
    output.mkdir()
    try:
        values = {**work.placeholders, "output": str(output)}
        arguments = [
            re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], name[0]), argument)
            for argument in work.arguments
        ]
        context.progress(shlex.join(work.arguments)[:80])
        try:
            status = subprocess.call(arguments, cwd=work.cwd, env=_environment(work, context))
        except OSError as error:
            raise InputError(
                f"'{arguments[0]}' cannot be started: {error.strerror}. Check its name and its "
                "permissions, or load its module in the profile's 'setup'."
            ) from None
        if status:
            if shutil.disk_usage(output).free < MB:  # the same would happen to every other task
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(work.target))
            raise ProgramFailedError(arguments[0], status)
        _publish(output, work)
    finally:
        remove(output)


def _environment(work: Command, context: Context) -> dict[str, str]:
    return {**os.environ, "PWD": str(work.cwd), **context.seat.environment()}


def _publish(output: Path, work: Command) -> None:
    """Replaces what the command wrote before. Files that others put there stay."""
    earlier = Receipt(work.receipt, work.root)
    for file in earlier.files():
        if earlier.is_ours(file):
            file.unlink()
    work.receipt.unlink(missing_ok=True)
    names = []
    for folder, folders, files in os.walk(output):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        names += [Path(folder, name).relative_to(output) for name in [*files, *links]]
    if not work.target.exists():
        output.rename(work.target)
    else:
        for name in names:
            (work.target / name).parent.mkdir(parents=True, exist_ok=True)
            (output / name).replace(work.target / name)
    receipt = Receipt(work.receipt, work.root)
    work.mark.parent.mkdir(parents=True, exist_ok=True)
    work.mark.touch()
    for file in [*(work.target / name for name in names), work.mark]:
        receipt.record(file, work.key)
