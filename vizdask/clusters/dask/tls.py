"""Keeping one connection's failure from breaking the others.

From Python 3.13, a write to a peer that has gone leaves its error in OpenSSL's queue. The thread's
next read, on any connection, then fails as a broken pipe: one lost job would take others along.
"""

import ssl
from contextlib import suppress
from typing import Any


class _TidySocket(ssl.SSLSocket):
    def read(self, *arguments: Any, **options: Any) -> Any:
        return _tidily(super().read, *arguments, **options)

    def send(self, *arguments: Any, **options: Any) -> Any:
        return _tidily(super().send, *arguments, **options)

    def do_handshake(self, *arguments: Any, **options: Any) -> Any:
        return _tidily(super().do_handshake, *arguments, **options)


def _tidily(call: Any, *arguments: Any, **options: Any) -> Any:
    try:
        return call(*arguments, **options)
    except OSError as error:
        if not isinstance(error, ssl.SSLError):
            with suppress(ssl.SSLError):  # Python empties the queue when this fails
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none of them")
        raise


def keep_connections_apart() -> None:
    """For all that this process opens from now on, since they share the queue."""
    if ssl.SSLContext.sslsocket_class is ssl.SSLSocket:
        ssl.SSLContext.sslsocket_class = _TidySocket
