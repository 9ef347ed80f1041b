"""Spreading steps and frames over a worker's threads."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class SharedCache(Generic[Result]):
    """The latest results. A thread waits for one that another is making, and for no other."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._slot = functools.lru_cache(size)(lambda _: (threading.Lock(), list[Result]()))

    def get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        with self._lock:
            lock, made = self._slot(key)
        with lock:
            if not made:
                made.append(make())
            return made[0]


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`. It runs only a little ahead of its consumer, which bounds the memory."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
