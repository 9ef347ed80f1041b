"""Runs a worker's tasks in a replaceable child process, and watches its memory and its time."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import Pipe

from vizdask.clusters import processes
from vizdask.clusters.child import judge_exit
from vizdask.clusters.pinning import PIN_VARIABLES
from vizdask.clusters.seat import Order, Progress, Seat, Verdict
from vizdask.units import GB, format_duration, format_memory

_LOOK_S, _CLOSE_LOOK_S = 0.05, 0.01
_CHILD_AND_LIFELINE = 2


def child_environment(seat: Seat | None) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if k not in PIN_VARIABLES}
    # Frames are spread over our own threads, so BLAS must not start more.
    return {**inherited, **(seat.environment() if seat else {}), "OPENBLAS_NUM_THREADS": "1"}


class _Child:
    def __init__(self, environment: Mapping[str, str], preload: Sequence[str]) -> None:
        self.channel, theirs = Pipe()
        watched, self._lifeline = os.pipe()
        ends = (theirs.fileno(), watched)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "vizdask.clusters.child", *map(str, ends), *preload],
            env=environment,
            stdin=subprocess.DEVNULL,
            pass_fds=ends,
            start_new_session=True,
        )
        theirs.close()
        os.close(watched)
        self._killing = threading.Lock()

    def kill(self) -> int:
        """Safe from any thread, and more than once. Returns the exit status."""
        with self._killing:
            if self.process.returncode is None:
                processes.kill_tree(self.process.pid)
                os.close(self._lifeline)
            return self.process.wait()


_spares: dict[tuple[str, ...], _Child] = {}


@contextmanager
def head_start(preload: Sequence[str]) -> Iterator[None]:
    """Starts the first local worker's child now, so that it warms up while Dask does."""
    _spares.setdefault(tuple(preload), child := _Child(child_environment(None), preload))
    try:
        yield
    finally:
        if _spares.get(tuple(preload)) is child:
            del _spares[tuple(preload)]
        child.kill()


class Guard:
    def __init__(self, seat: Seat, preload: Sequence[str] = ()) -> None:
        self._environment, self._preload = child_environment(seat), preload
        spare = _spares.pop(tuple(preload), None)
        self._child: _Child | None = spare or _Child(self._environment, preload)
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

    def run(self, order: Order, seat: Seat) -> Verdict:
        if self._closed:
            return Verdict("stopped", "its worker was closing")
        if self._child and self._child.channel.poll():  # it died while it was idle
            self._replace()
        child = self._child = self._child or _Child(self._environment, self._preload)
        watch, started = _Watch(child, order, seat), time.monotonic()
        self._watch = watch
        verdict = watch.until_the_end()
        self._watch = None
        if self._closed:
            verdict = Verdict("stopped", "its worker was closed")
        left = (
            processes.tree_of(child.process.pid)
            if verdict.ending in ("done", "error", "fault")
            else []
        )
        # What a task leaves behind, processes or memory, must not count against the next one.
        if len(left) != _CHILD_AND_LIFELINE or processes.held_bytes(left) > seat.limit_bytes * 0.6:
            self._replace()
        peak = max(watch.peak_bytes, verdict.peak_bytes or 0)
        return replace(verdict, peak_bytes=peak, seconds=time.monotonic() - started)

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
    def __init__(self, child: _Child, order: Order, seat: Seat) -> None:
        self.peak_bytes = self.used_bytes = 0
        self._child, self._order, self._seat = child, order, seat
        self.progress, self._noted_at = Progress("start-up"), time.monotonic()
        self._short_since: float | None = None
        self._exact_at = 0.0

    def until_the_end(self) -> Verdict:
        channel, oom_kills = self._child.channel, processes.oom_kill_count()
        verdict, next_look = None, 0.0
        try:
            channel.send((self._order, self._seat))
            while verdict is None:
                if channel.poll(max(next_look - time.monotonic(), 0)):
                    message = channel.recv()
                    if isinstance(message, Verdict):
                        verdict = message
                        break
                    self.progress, self._noted_at = message, time.monotonic()
                if time.monotonic() >= next_look:
                    verdict = self._look()
                    near = self.peak_bytes > min(
                        self._seat.limit_bytes / 2, self._seat.limit_bytes - GB
                    )
                    next_look = time.monotonic() + (_CLOSE_LOOK_S if near else _LOOK_S)
        except (EOFError, OSError):
            ending, why = judge_exit("the task's process", self._child.kill())
            verdict = Verdict(
                "crash" if ending == "fault" else ending, f"{why} at {self.progress.note}"
            )
        if verdict.ending == "killed" and processes.oom_kill_count() > oom_kills:
            return Verdict("memory", "the kernel killed it for lack of memory")
        return verdict

    def _look(self) -> Verdict | None:
        now, limit, timeout = time.monotonic(), self._seat.limit_bytes, self._order.timeout_s
        used = self.used_bytes = self._measure(now)
        if used > limit:
            return Verdict("memory", f"it outgrew its share of {format_memory(limit)}")
        if timeout and now - self._noted_at > timeout:
            waited = format_duration(timeout)
            return Verdict(
                "timeout", f"it hung for {waited} at {self.progress.note} (see 'timeout')"
            )
        self._short_since = (self._short_since or now) if processes.node_is_short() else None
        # Larger tasks give way sooner, so that one stopped task spares the others.
        if self._short_since and now - self._short_since > 0.1 * limit / max(used, 1):
            return Verdict("starved", f"the node ran short while it held {format_memory(used)}")
        return None

    def _measure(self, now: float) -> int:
        pids = processes.tree_of(self._child.process.pid)
        used = processes.held_bytes(pids)
        many = len(pids) > _CHILD_AND_LIFELINE + 1
        if used > self._seat.limit_bytes or (many and used > self.peak_bytes):
            # Forked processes share pages, so the quick sum may be far too high.
            if now < self._exact_at:
                return self.peak_bytes
            used = processes.held_bytes_exactly(pids)
            if used > self._seat.limit_bytes:  # a fork or an exit during the count inflates it
                used = min(used, processes.held_bytes_exactly(pids))
            self._exact_at = now + 4 * (time.monotonic() - now)
        self.peak_bytes = max(self.peak_bytes, used)
        return used
