import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Security

from vizdask.clusters.tls import keep_connections_apart


def connection(security):
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("worker")["ssl_context"]
    near, far = socket.socketpair()
    with ThreadPoolExecutor(1) as thread:
        accepted = thread.submit(client.wrap_socket, far)
        return server.wrap_socket(near, server_side=True), accepted.result()


def test_a_write_to_a_lost_peer_leaves_other_connections_sound():
    keep_connections_apart()
    security = Security.temporary()
    (doomed, lost), (sound, peer) = connection(security), connection(security)
    with doomed, sound, peer:
        lost.close()
        with pytest.raises(OSError):
            doomed.send(b"anyone there?")
        sound.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv_into(bytearray(1))
