"""PNG files of one chunk, whose rows all have the "up" filter."""

import itertools
import struct

import numpy as np
from isal import isal_zlib

from vizdask._util.arrays import Array
from vizdask.outputs import FILTER_UP

_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def encode_png(frame: Array) -> bytes:
    """Of (height, width, 4) bytes. The fourth of each pixel is left out."""
    from vizdask.outputs.deflate import deflate_rows  # the driver only reads, and has no kernels

    header = struct.pack(">IIBBBBB", frame.shape[1], frame.shape[0], 8, 2, 0, 0, 0)
    data = deflate_rows(frame).data
    return b"".join(
        [_SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", data), *_chunk(b"IEND")]
    )


def decode_own_png(file: bytes) -> Array | None:
    """Three times faster than Pillow. None unless `encode_png` wrote it."""
    try:
        width, height, depth, kind, size = struct.unpack_from(">IIBB7xI", file, 16)
        if (depth, kind, file[37:41], len(file)) != (8, 2, b"IDAT", size + 57):
            return None
        data = isal_zlib.decompress(file[41 : 41 + size], bufsize=min(width * height * 4, 2**25))
        filtered = np.frombuffer(data, np.uint8).reshape(height, 3 * width + 1)
    except (struct.error, isal_zlib.error, ValueError):  # type: ignore[misc]
        return None
    if (filtered[:, 0] != FILTER_UP).any():
        return None
    rows = filtered[:, 1:].copy()
    for above, row in itertools.pairwise(rows):
        row += above
    return rows.reshape(height, width, 3)


def _chunk(kind: bytes, data: bytes | memoryview = b"") -> list[bytes | memoryview]:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return [struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)]
