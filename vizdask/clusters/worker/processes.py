"""A process tree's memory, and the node's."""

import os
import re
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from vizdask.clusters.hardware.cgroups import cgroup_values

_HAS_CHILDREN_FILES = Path(f"/proc/self/task/{os.getpid()}/children").exists()


def tree_of(pid: int) -> list[int]:
    pids = [pid]
    if not _HAS_CHILDREN_FILES:  # psutil reads all of /proc, which is slow on a large node
        with suppress(psutil.Error):
            pids += [child.pid for child in psutil.Process(pid).children(recursive=True)]
        return pids
    for parent in pids:
        with suppress(OSError):
            for thread in Path(f"/proc/{parent}/task").iterdir():
                pids += map(int, _read(thread / "children").split())
    return pids


def held_bytes(pids: Iterable[int]) -> int:
    """Memory that the kernel cannot drop. Pages that processes share count once for each."""
    return sum(_kilobytes(f"/proc/{pid}/status", "RssAnon", "RssShmem") for pid in pids)


def held_bytes_exactly(pids: Iterable[int]) -> int:
    """Counts shared pages once in all. It walks the page tables, so it is slow."""
    return sum(
        _kilobytes(f"/proc/{pid}/smaps_rollup", "Pss_Anon", "Pss_Shmem") or held_bytes([pid])
        for pid in pids
    )


def cpu_seconds(pids: Iterable[int]) -> float:
    """With that of the children that they have waited for."""
    return sum(int(ticks) for pid in pids for ticks in _stat(pid)[11:15]) / os.sysconf("SC_CLK_TCK")


def start_time(pid: int) -> str | None:
    """It tells a process from a later one with the same id. None if there is no such process."""
    return stat[19] if (stat := _stat(pid)) else None


def reset_own_peak() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def own_peak_bytes() -> tuple[int, int]:
    """Without and with mapped files. It catches spikes between two looks of the guard."""
    resident = _kilobytes("/proc/self/status", "VmHWM")
    return resident - _kilobytes("/proc/self/status", "RssFile"), resident


def node_is_short() -> bool:
    memory = psutil.virtual_memory()
    return bool(memory.available < min(memory.total // 50, 4 * 2**30))


def oom_kill_count() -> int:
    """How often the kernel has killed for memory: in our control group, or else on the node."""
    texts = [*cgroup_values("memory.events", "memory.oom_control"), _read(Path("/proc/vmstat"))]
    counts = (re.search(r"^oom_kill (\d+)", text, re.MULTILINE) for text in texts)
    return next((int(count[1]) for count in counts if count), 0)


def signal_tree(root: int, number: signal.Signals) -> None:
    for pid in reversed(tree_of(root)):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def kill_tree(leader: int) -> None:
    """`leader` leads a process group, and must not have been reaped yet."""
    signal_tree(leader, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _stat(pid: int) -> list[str]:
    """The fields that follow its name."""
    return _read(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()


def _kilobytes(path: str, *keys: str) -> int:
    found = re.findall(rf"^(?:{'|'.join(keys)}):\s*(\d+)", _read(Path(path)), re.MULTILINE)
    return 1024 * sum(map(int, found))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
