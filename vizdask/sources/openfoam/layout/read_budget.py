"""The bound on what is read to compare one step, since planning runs on a login node."""

import os
from collections.abc import Iterable
from pathlib import Path

from vizdask.sources.openfoam.syntax.files import File, open_head
from vizdask.sources.openfoam.syntax.parser import existing

MOST_BYTES = 4 * 2**20
_LEAST_BYTES = 16 * 2**10  # of any file, which also bounds how many are opened


class TooLargeError(Exception):
    pass


class ReadBudget:
    def __init__(self) -> None:
        self._left = MOST_BYTES

    def spend(self, files: Iterable[File], is_sample: bool = False) -> None:
        """For all of the files, or else for none. Only plain binary ones can be read in part."""
        left, paid = self._left, set()
        for file in files:
            if (path := existing(file.path)) not in paid:  # ranks share a collated file
                paid.add(path)
                is_cheap = is_sample and path.suffix != ".gz" and _is_binary(file)
                left -= _LEAST_BYTES if is_cheap else max(_LEAST_BYTES, _unpacked_size(path))
                if left < 0:
                    raise TooLargeError
        self._left = left


def _is_binary(file: File) -> bool:
    with open_head(file) as parser:
        return parser.binary


def _unpacked_size(path: Path) -> int:
    size = path.stat().st_size
    if path.suffix != ".gz" or not 4 <= size <= MOST_BYTES:
        return size
    with path.open("rb") as stream:  # gzip notes it last
        stream.seek(-4, os.SEEK_END)
        return max(size, int.from_bytes(stream.read(4), "little"))
