"""What readers tell the user without failing: something was lost, left out or assumed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], None]] = []


def remark(message: str) -> None:
    """A whole sentence that names the file. Listeners drop repeats."""
    if _listeners:
        _listeners[-1](message)


@contextmanager
def remarks_to(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
