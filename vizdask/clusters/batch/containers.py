"""The command that starts Python in a job: ours, or a container's."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from vizdask._util.files import umask
from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.worker.program import Program
from vizdask.config.profiles.container import Container


def python_command(
    container: Container | None,
    connection: ConnectionInfo,
    program: Program | None,
    has_gpus: bool,
    variables: Sequence[str],
) -> str:
    """As shell text. The container gets the job's `variables`, and our folders at their paths."""
    if container is None:
        return shlex.join([sys.executable, "-P"])
    bind = "--volume" if container.runtime == "docker" else "--bind"
    paths = [connection.folder, *connection.paths, *(program.paths if program else ())]
    mounts = [_mount(bind, str(path)) for path in _outermost(paths)]
    mounts += [*(shlex.join([bind, each]) for each in container.binds), f'{bind} "$TMPDIR:$TMPDIR"']
    inside = [container.python, "-P"]
    if container.runtime == "docker":
        inside[:0] = ["sh", "-c", f'umask {umask():03o}; exec "$@"', "sh"]  # it inherits none
        words = ["docker run --rm --init --network host", '--user "$(id -u):$(id -g)"']
        # Inside, the granted GPUs count from 0. The inner quotes keep Docker from splitting them.
        words += [f'--gpus "\\"device={_GRANTED_UUIDS}\\""', _NAME_THEM] if has_gpus else []
        words += ["$(id -G | sed 's/[0-9][0-9]*/--group-add &/g')"]
        words += [f"--env {name}" for name in (*variables, _CAPABILITIES, 'HOME="$TMPDIR"')]
    else:  # it passes the whole environment on, so the host's Python packages must be kept out
        words = [f"env -u PYTHONPATH PYTHONNOUSERSITE=1 {container.runtime} exec"]
        words += ["--nv"] * has_gpus
    if program:
        option = "--workdir" if container.runtime == "docker" else "--pwd"
        words.append(shlex.join([option, str(program.folder)]))
    return " ".join([*words, *mounts, shlex.join([*container.arguments, container.image, *inside])])


# A job may count its GPUs from 0, and Docker's daemon counts the node's.
_GRANTED_UUIDS = (
    "$(nvidia-smi --query-gpu=uuid --format=csv,noheader "
    "${CUDA_VISIBLE_DEVICES:+--id=$CUDA_VISIBLE_DEVICES} | paste -sd,)"
)
# Where the job is told its GPUs, so is the container, since they may be more than it asked for.
_NAME_THEM = f"${{CUDA_VISIBLE_DEVICES:+--env CUDA_VISIBLE_DEVICES={_GRANTED_UUIDS}}}"
_CAPABILITIES = "NVIDIA_DRIVER_CAPABILITIES=graphics,utility,compute"  # the default has no OpenGL


def _mount(bind: str, path: str) -> str:
    """The short form, which every version knows, splits a path at some characters."""
    if not set(path) & set(':,\\"'):
        return shlex.join([bind, f"{path}:{path}"])
    field = path.replace('"', '""')  # as in CSV
    return shlex.join(["--mount", f'type=bind,"source={field}","destination={field}"'])


def _outermost(paths: Sequence[Path]) -> list[Path]:
    return [path for path in sorted(set(paths)) if not set(path.parents) & set(paths)]
