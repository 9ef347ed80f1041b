"""Runs a worker's tasks in a replaceable child process, and watches its memory and its time."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from vizdask.clusters.worker import processes
from vizdask.clusters.worker.child import judge_exit
from vizdask.clusters.worker.memory_watch import MemoryWatch
from vizdask.clusters.worker.slot import Ending, Progress, TaskRequest, TaskResult, WorkerSlot
from vizdask.clusters.worker.task_process import TaskProcess, shared_server
from vizdask.config.units import format_duration

_CHILD_AND_LIFELINE = 2
_LEAST_START_UP_S = 300  # a 'timeout' that suits one step may be too short for a cold start


class Guard:
    def __init__(self, preload: Sequence[str] = ()) -> None:
        self._stack = ExitStack()
        self._stack.enter_context(shared_server.kept_warm(preload))
        self._child: TaskProcess | None = None
        self._closed = False
        self._watch: _Watch | None = None

    @property
    def progress(self) -> Progress:
        return watch.progress if (watch := self._watch) else Progress()

    def pids(self) -> list[int]:
        return processes.tree_of(child.pid) if (child := self._child) else []

    def held_bytes(self) -> int:
        watched = watch.memory.used_bytes if (watch := self._watch) else 0
        return watched or processes.held_bytes(self.pids())

    def run(self, request: TaskRequest, slot: WorkerSlot) -> TaskResult:
        if self._closed or not (server := shared_server.running()):
            return TaskResult("stopped", "its worker was closing")
        if self._child and self._child.channel.poll():  # it died while it was idle
            self._replace()
        started, patience_s = time.monotonic(), request.timeout_s
        patience_s = patience_s and max(patience_s, _LEAST_START_UP_S)
        try:
            child = self._child = self._child or TaskProcess(server, patience_s)
        except TimeoutError:
            return _hung(time.monotonic() - started, "start-up")
        except (EOFError, ConnectionError):
            ending, why = _judge_death(server.process.wait())
            return TaskResult("stopped" if self._closed else ending, f"{why} at start-up")
        if self._closed:  # while it waited for the server's imports
            child.kill()
        watch = self._watch = _Watch(child, request, slot)
        result = watch.until_the_end()
        self._watch = None
        if self._closed:
            result = TaskResult("stopped", "its worker was closed")
        left = processes.tree_of(child.pid) if result.ending in ("done", "error", "fault") else []
        # What a task leaves behind, processes or memory, must not count against the next one.
        if len(left) != _CHILD_AND_LIFELINE or processes.held_bytes(left) > slot.limit_bytes * 0.6:
            self._replace()
        peak = max(watch.memory.peak_bytes, result.peak_bytes or 0)
        return replace(result, peak_bytes=peak, seconds=time.monotonic() - started)

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.kill()
        self._stack.close()

    def _replace(self) -> None:
        if self._child:
            self._child.kill()
            self._child.channel.close()
            self._child = None


class _Watch:
    def __init__(self, child: TaskProcess, request: TaskRequest, slot: WorkerSlot) -> None:
        self.memory = MemoryWatch(child.pid, slot.limit_bytes)
        self._child, self._request, self._slot = child, request, slot
        self.progress, self._noted_at = Progress("start-up"), time.monotonic()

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
                    result = self.memory.look() or self._check_time()
                    next_look = time.monotonic() + self.memory.pause_s
        except (EOFError, OSError):
            ending, why = _judge_death(self._child.kill())
            result = TaskResult(ending, f"{why} at {self.progress.note}")
        if result.ending == "killed" and processes.oom_kill_count() > oom_kills:
            return TaskResult("memory", "the kernel killed it for lack of memory")
        return result

    def _check_time(self) -> TaskResult | None:
        timeout = self._request.timeout_s
        if timeout and time.monotonic() - self._noted_at > timeout:
            return _hung(timeout, self.progress.note)
        return None


def _hung(seconds: float, where: str) -> TaskResult:
    waited = format_duration(seconds)
    return TaskResult("timeout", f"it hung for {waited} at {where} (see 'timeout')")


def _judge_death(status: int) -> tuple[Ending, str]:
    """A task process never exits of its own accord, so any exit is a crash."""
    ending, why = judge_exit("the task's process", status)
    return "crash" if ending == "fault" else ending, why
