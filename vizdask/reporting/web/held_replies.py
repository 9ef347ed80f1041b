"""Requests that are answered only when the run has ended, by which time its server is gone.

So an open page learns the end even in a hidden tab, and the run never waits for a page to ask.
"""

import select
import socket
from contextlib import suppress

from tornado import web

_MOST_HELD = 4  # a browser opens six connections to a server, for all its tabs
_PATIENCE_S = 2.0  # for each, since its tunnel may have stalled


class HeldReplies:
    def __init__(self) -> None:
        self._sockets: list[socket.socket] = []

    def __bool__(self) -> bool:
        self._drop_closed()
        return bool(self._sockets)

    def hold(self, handler: web.RequestHandler) -> None:
        stream = handler.detach()
        if not stream.closed():
            self._sockets.append(stream.socket.dup())
            stream.close()
        self._drop_closed()
        if len(self._sockets) > _MOST_HELD:
            _answer(self._sockets.pop(0), b"null", 0)

    def answer(self, body: bytes) -> None:
        """`body` is JSON."""
        while self._sockets:
            _answer(self._sockets.pop(), body, _PATIENCE_S)

    def _drop_closed(self) -> None:
        """A page that waits sends nothing, so a socket with anything to read has been closed."""
        for held in list(self._sockets):
            poll = select.poll()
            poll.register(held, select.POLLIN)
            if poll.poll(0):
                self._sockets.remove(held)
                held.close()


def _answer(held: socket.socket, body: bytes, patience_s: float) -> None:
    head = (
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: no-store\r\n"
        f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with held, suppress(OSError):
        held.settimeout(patience_s)
        held.sendall(head.encode() + body)
