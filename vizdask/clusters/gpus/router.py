"""`gpu_router_<job id>.sh INDEX COMMAND…`, for programs that start several processes themselves.

It is plain shell, written from the workers' own pins, so it also works inside a container.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from vizdask._util.files import published
from vizdask.clusters.gpus.egl import EglDevice
from vizdask.clusters.gpus.pinning import PIN_VARIABLES, pin_worker, with_egl
from vizdask.clusters.hardware.gpus import Gpu

_HEAD = """\
#!/bin/sh
# Runs COMMAND on this job's GPU number INDEX modulo NUM_GPUS. It is removed when the job ends.
usage() { echo "usage: $0 INDEX COMMAND...  (INDEX is a whole number from 0)" >&2; exit 2; }
[ $# -ge 2 ] || usage
case $1 in '' | *[!0-9]* | ???????????????????*) usage ;; esac
index=${1#"${1%%[!0]*}"}  # a leading zero would mean octal
shift
"""


def router_path(folder: Path, job_id: str) -> Path:
    return folder / f"gpu_router_{job_id}.sh"


def router_script(granted: Sequence[Gpu], devices: Sequence[EglDevice]) -> str:
    count = len(granted) or 1
    lines = [f"unset {' '.join(PIN_VARIABLES)}", f"case $((${{index:-0}} % {count})) in"]
    for index in range(count):
        values = with_egl(pin_worker(index, granted), devices).environment()
        del values["VIZDASK_WORKER_INDEX"]  # the caller stays the worker that it was
        exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
        lines.append(f"  {index}) export {exports} ;;")
    return _HEAD + "\n".join([*lines, "esac", 'exec "$@"', ""])


def write_router(path: Path, granted: Sequence[Gpu], devices: Sequence[EglDevice]) -> None:
    """The job's first worker to need it writes it. Any other would write the same."""
    if not path.exists():
        with published(path) as temporary:
            temporary.write_text(router_script(granted, devices), encoding="utf-8")
            temporary.chmod(0o700)
