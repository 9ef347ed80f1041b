"""Reading the limits and counters of our control group."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


def cgroup_values(*names: str) -> Iterator[str]:
    """These files of our control group and of its parents, nearest first."""
    lines = []
    with suppress(OSError):
        lines = Path("/proc/self/cgroup").read_text().splitlines()
    for line in lines:
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in [group, *group.parents] if controllers in ("", "memory") else []:
            for name in names:
                with suppress(OSError):
                    yield (_CGROUPS / controllers / folder / name).read_text().strip()
