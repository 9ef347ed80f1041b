"""Runs a worker's tasks in a replaceable child process, and watches its memory and its time."""

import time
from collections.abc import Sequence
from dataclasses import replace

from vizdask.clusters.worker import processes
from vizdask.clusters.worker.child import judge_exit
from vizdask.clusters.worker.slot import Progress, TaskRequest, TaskResult, WorkerSlot
from vizdask.clusters.worker.task_process import TaskProcess, warm_process
from vizdask.config.units import GB, format_duration, format_memory

_LOOK_S, _CLOSE_LOOK_S = 0.05, 0.01
_CHILD_AND_LIFELINE = 2


class Guard:
    def __init__(self, preload: Sequence[str] = ()) -> None:
        self._preload = preload
        self._child: TaskProcess | None = warm_process(preload)
        self._closed = False
        self._watch: _Watch | None = None

    @property
    def progress(self) -> Progress:
        return watch.progress if (watch := self._watch) else Progress()

    def pids(self) -> list[int]:
        return processes.tree_of(child.process.pid) if (child := self._child) else []

    def held_bytes(self) -> int:
        watched = watch.used_bytes if (watch := self._watch) else 0
        return watched or processes.held_bytes(self.pids())

    def run(self, request: TaskRequest, slot: WorkerSlot) -> TaskResult:
        if self._closed:
            return TaskResult("stopped", "its worker was closing")
        if self._child and self._child.channel.poll():  # it died while it was idle
            self._replace()
        child = self._child = self._child or warm_process(self._preload)
        watch, started = _Watch(child, request, slot), time.monotonic()
        self._watch = watch
        result = watch.until_the_end()
        self._watch = None
        if self._closed:
            result = TaskResult("stopped", "its worker was closed")
        left = (
            processes.tree_of(child.process.pid)
            if result.ending in ("done", "error", "fault")
            else []
        )
        # What a task leaves behind, processes or memory, must not count against the next one.
        if len(left) != _CHILD_AND_LIFELINE or processes.held_bytes(left) > slot.limit_bytes * 0.6:
            self._replace()
        peak = max(watch.peak_bytes, result.peak_bytes or 0)
        return replace(result, peak_bytes=peak, seconds=time.monotonic() - started)

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.kill()

    def _replace(self) -> None:
        if self._child:
            self._child.kill()
            self._child.channel.close()
            self._child = None


class _Watch:
    def __init__(self, child: TaskProcess, request: TaskRequest, slot: WorkerSlot) -> None:
        self.peak_bytes = self.used_bytes = 0
        self._child, self._request, self._slot = child, request, slot
        self.progress, self._noted_at = Progress("start-up"), time.monotonic()
        self._short_since: float | None = None
        self._exact_at = 0.0

    def until_the_end(self) -> TaskResult:
        channel, oom_kills = self._child.channel, processes.oom_kill_count()
        result, next_look = None, 0.0
        try:
            channel.send((self._request, self._slot))
            while result is None:
                if channel.poll(max(next_look - time.monotonic(), 0)):
                    message = channel.recv()
                    if isinstance(message, TaskResult):
                        result = message
                        break
                    self.progress, self._noted_at = message, time.monotonic()
                if time.monotonic() >= next_look:
                    result = self._look()
                    near = self.peak_bytes > min(
                        self._slot.limit_bytes / 2, self._slot.limit_bytes - GB
                    )
                    next_look = time.monotonic() + (_CLOSE_LOOK_S if near else _LOOK_S)
        except (EOFError, OSError):
            ending, why = judge_exit("the task's process", self._child.kill())
            result = TaskResult(
                "crash" if ending == "fault" else ending, f"{why} at {self.progress.note}"
            )
        if result.ending == "killed" and processes.oom_kill_count() > oom_kills:
            return TaskResult("memory", "the kernel killed it for lack of memory")
        return result

    def _look(self) -> TaskResult | None:
        now, limit, timeout = time.monotonic(), self._slot.limit_bytes, self._request.timeout_s
        used = self.used_bytes = self._measure(now)
        if used > limit:
            return TaskResult("memory", f"it outgrew its share of {format_memory(limit)}")
        if timeout and now - self._noted_at > timeout:
            waited = format_duration(timeout)
            return TaskResult(
                "timeout", f"it hung for {waited} at {self.progress.note} (see 'timeout')"
            )
        self._short_since = (self._short_since or now) if processes.node_is_short() else None
        # Larger tasks give way sooner, so that one stopped task spares the others.
        if self._short_since and now - self._short_since > 0.1 * limit / max(used, 1):
            return TaskResult("starved", f"the node ran short while it held {format_memory(used)}")
        return None

    def _measure(self, now: float) -> int:
        pids = processes.tree_of(self._child.process.pid)
        used = processes.held_bytes(pids)
        many = len(pids) > _CHILD_AND_LIFELINE + 1
        if used > self._slot.limit_bytes or (many and used > self.peak_bytes):
            # Forked processes share pages, so the quick sum may be far too high.
            if now < self._exact_at:
                return self.peak_bytes
            used = processes.held_bytes_exactly(pids)
            if used > self._slot.limit_bytes:  # a fork or an exit during the count inflates it
                used = min(used, processes.held_bytes_exactly(pids))
            self._exact_at = now + 4 * (time.monotonic() - now)
        self.peak_bytes = max(self.peak_bytes, used)
        return used
