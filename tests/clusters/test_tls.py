import _ssl
import ctypes
import errno
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from vizdask.clusters.dask.tls import TidySecurity, new_key_and_certificate

ERR_LIB_SYS = 2


@pytest.fixture
def security(tmp_path):
    for name, text in zip(("key", "certificate"), new_key_and_certificate(), strict=True):
        (tmp_path / name).write_text(text)
    return TidySecurity(str(tmp_path / "key"), str(tmp_path / "certificate"))


def connection(security):
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("worker")["ssl_context"]
    near, far = socket.socketpair()
    with ThreadPoolExecutor(1) as thread:
        accepted = thread.submit(client.wrap_socket, far)
        return server.wrap_socket(near, server_side=True), accepted.result()


@pytest.fixture
def untidy_python(monkeypatch):
    """Has an older Python fail as 3.13 does: with the error left in OpenSSL's real queue."""
    if sys.version_info >= (3, 13):
        return
    openssl, send = ctypes.CDLL(getattr(_ssl, "__file__", None)), ssl.SSLSocket.send
    if not hasattr(openssl, "ERR_set_error"):
        pytest.skip("this Python does not show OpenSSL 3's functions")

    def untidy_send(*arguments):
        try:
            return send(*arguments)
        except OSError:
            openssl.ERR_new()
            openssl.ERR_set_error(ERR_LIB_SYS, errno.EPIPE, None)
            raise BrokenPipeError from None

    monkeypatch.setattr(ssl.SSLSocket, "send", untidy_send)


def test_a_write_to_a_lost_peer_leaves_other_connections_sound(untidy_python, security):
    (doomed, lost), (sound, peer) = connection(security), connection(security)
    with doomed, sound, peer:
        lost.close()
        with pytest.raises(OSError):
            doomed.send(b"anyone there?")
        sound.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv_into(bytearray(1))


@pytest.mark.parametrize("lag_days", [0.01, 400, 15_000, -800])
def test_a_node_whose_clock_is_wrong_accepts_the_certificate(lag_days, security):
    its_time, certificate = int(time.time() - lag_days * 86400), security.tls_ca_file
    check = ["openssl", "verify", "-attime", str(its_time), "-CAfile", certificate, certificate]
    assert subprocess.run(check, capture_output=True, text=True).stdout.endswith(": OK\n")
