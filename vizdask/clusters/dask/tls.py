"""A run's keys, and TLS connections of which one can fail without breaking the others."""

import ssl
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

# The key is destroyed with the run, so dates add no safety, and a node's clock may be wrong.
_VALID_FROM, _VALID_UNTIL = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


def new_key_and_certificate() -> tuple[str, str]:
    """Both as PEM. The certificate is its own authority."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "vizdask")])
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), _VALID_FROM, _VALID_UNTIL
    ).sign(key, hashes.SHA256())
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret.decode(), certificate.public_bytes(pem).decode()


class TidySecurity(Security):
    """From Python 3.13, a write to a peer that has gone leaves its error in OpenSSL's queue. The
    thread's next read, on any connection, then fails: one lost job would take others along."""

    def __init__(self, key_file: str, certificate_file: str) -> None:
        paths = {"tls_ca_file": certificate_file}
        for role in ("scheduler", "worker", "client"):
            paths |= {f"tls_{role}_key": key_file, f"tls_{role}_cert": certificate_file}
        super().__init__(require_encryption=True, **paths)

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_tidy_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_tidy_sockets(super().get_listen_args(role))


def _with_tidy_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _TidySocket
    return arguments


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
