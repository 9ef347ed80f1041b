"""Shell scripts that stand before Slurm's tools on PATH."""

import shutil


def wrap(folder, tool, lines):
    """`lines` run first, and then the real tool. Put `folder` first on PATH afterwards."""
    folder.mkdir(exist_ok=True)
    (folder / tool).write_text(f'#!/bin/bash\n{lines}\nexec {shutil.which(tool)} "$@"\n')
    (folder / tool).chmod(0o755)


def failing_once_for_each(marks, words):
    """Lines that fail with these words once for each file that fits the pattern `marks`."""
    return f'for m in {marks}; do rm "$m" 2>/dev/null && {{ echo "{words}" >&2; exit 1; }}; done'


# Sends the job whose script is sbatch's last argument to a closed port.
MISDIRECT = "sed -i -E 's#(tls://127.0.0.1):[0-9]+#\\1:1#' \"${@: -1}\""
BUSY = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
