"""The size that an HDF5 file should have, which its superblock notes."""

from pathlib import Path

from vizdask.sources.vtk.file_format import damaged, mapped

SIGNATURE = b"\x89HDF"

_HEAD_BYTES = 48
_SIZE_AT = {0: 40, 2: 28, 3: 28}  # by the superblock's version


def check_size(path: Path) -> None:
    """A file of another kind passes."""
    with mapped(path) as content:
        head, size = content[:_HEAD_BYTES], len(content)
    if not SIGNATURE.startswith(head[:4]):
        return
    if size < _HEAD_BYTES:
        raise damaged(path, "it is cut short")
    if (start := _SIZE_AT.get(head[8])) and size < int.from_bytes(
        head[start : start + 8], "little"
    ):
        raise damaged(path, "it is cut short")
