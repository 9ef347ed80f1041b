"""Copies on the node of files that every task reads."""

import shutil
from pathlib import Path

from vizdask._util.files import fingerprint, published, stamp
from vizdask.clusters.worker.locks import only_one

_MOST_OF_FREE_SPACE = 0.05


def on_this_node(path: Path, scratch: Path | None) -> Path:
    """The first worker of a job fetches it for all. Without room, the original serves."""
    if scratch is None:
        return path
    copy = scratch / fingerprint(path, stamp(path))
    try:
        with only_one(fingerprint(copy)):
            if not copy.exists():
                if path.stat().st_size > _MOST_OF_FREE_SPACE * shutil.disk_usage(scratch).free:
                    return path
                with published(copy) as temporary:
                    shutil.copyfile(path, temporary)
    except OSError:
        return path
    return copy
