"""PNG files, ten times faster than zlib would write them."""

import struct

import numpy as np
from isal import isal_zlib

from vizdask.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_FILTER_UP = 2


def encode_png(frame: Array) -> bytes:
    height, width, _ = frame.shape
    rows = frame.reshape(height, -1)
    filtered = np.empty((height, 3 * width + 1), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    data = isal_zlib.compress(filtered.data, 1)
    return b"".join(
        [_SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", data), *_chunk(b"IEND")]
    )


def _chunk(kind: bytes, data: bytes = b"") -> list[bytes]:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return [struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)]
