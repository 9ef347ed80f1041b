"""The rule by which a tree of processes is stopped for its memory."""

import time

from vizdask.clusters.worker import processes
from vizdask.clusters.worker.slot import TaskResult
from vizdask.config.units import GB, format_memory

_LOOK_S, _CLOSE_LOOK_S = 0.05, 0.01
_FEW_PROCESSES = 3


class MemoryWatch:
    def __init__(self, pid: int, limit_bytes: int, overhead_bytes: int = 0) -> None:
        """The tree may hold `overhead_bytes` on top of its task's limit."""
        self.peak_bytes = self.used_bytes = 0
        self._pid, self._share, self._limit = pid, limit_bytes, limit_bytes + overhead_bytes
        self._short_since: float | None = None
        self._exact_at = 0.0

    @property
    def pause_s(self) -> float:
        """Until the next look."""
        is_near = self.used_bytes > min(self._limit / 2, self._limit - GB)
        return _CLOSE_LOOK_S if is_near else _LOOK_S

    def look(self) -> TaskResult | None:
        """Returns the task's end, if it must be stopped."""
        now = time.monotonic()
        used = self.used_bytes = self._measure(now)
        if used > self._limit:
            return TaskResult("memory", f"it outgrew its share of {format_memory(self._share)}")
        self._short_since = (self._short_since or now) if processes.node_is_short() else None
        # Larger tasks give way sooner, so that one stopped task spares the others.
        if self._short_since and now - self._short_since > 0.1 * self._limit / max(used, 1):
            return TaskResult("starved", f"the node ran short while it held {format_memory(used)}")
        return None

    def _measure(self, now: float) -> int:
        pids = processes.tree_of(self._pid)
        used = processes.held_bytes(pids)
        if used > self._limit or (len(pids) > _FEW_PROCESSES and used > self.peak_bytes):
            # Forked processes share pages, so the quick sum may be far too high.
            if now < self._exact_at:
                return self.peak_bytes
            used = processes.held_bytes_exactly(pids)
            if used > self._limit:  # a fork or an exit during the count inflates it
                used = min(used, processes.held_bytes_exactly(pids))
            self._exact_at = now + 4 * (time.monotonic() - now)
        self.peak_bytes = max(self.peak_bytes, used)
        return used
