"""The size that a classic netCDF file should have. Its library reads zeros past the end."""

import mmap
from pathlib import Path

from vizdask.sources.vtk.file_format import damaged, mapped

_TYPE_BYTES = dict(enumerate([1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8], 1))


class _Header:
    def __init__(self, content: mmap.mmap) -> None:
        self._content, self._place = content, 4
        self.count_bytes = 8 if content[3] == 5 else 4
        self.offset_bytes = 4 if content[3] == 1 else 8

    def number(self, size: int = 0) -> int:
        start = self._place
        self.skip(size or self.count_bytes)
        return int.from_bytes(self._content[start : self._place])

    def skip(self, size: int) -> None:
        self._place += size + -size % 4
        if self._place > len(self._content):
            raise IndexError

    def entries(self) -> range:
        self.skip(4)
        return range(self.number())

    def skip_attributes(self) -> None:
        for _ in self.entries():
            self.skip(self.number())
            self.skip(_TYPE_BYTES[self.number(4)] * self.number())


def check_size(path: Path) -> None:
    with mapped(path) as content:
        if content[:3] != b"CDF":
            return  # HDF5 checks itself
        try:
            expected = _expected_bytes(_Header(content))
        except LookupError:
            raise damaged(path, "its header is cut short or damaged") from None
        if len(content) < expected:
            raise damaged(path, f"it is cut short: it has {len(content)} of {expected} bytes")


def _expected_bytes(header: _Header) -> int:
    records = header.number()
    lengths = []
    for _ in header.entries():
        header.skip(header.number())
        lengths.append(header.number())
    header.skip_attributes()
    fixed_end = record_end = record_bytes = 0
    for _ in header.entries():
        header.skip(header.number())
        shape = [lengths[header.number()] for _ in range(min(header.number(), 1024))]
        header.skip_attributes()
        size = _TYPE_BYTES[header.number(4)]
        for length in filter(None, shape):
            size *= length
        header.number()
        end = header.number(header.offset_bytes) + size
        if shape and not shape[0]:  # one part in each record
            record_end, record_bytes = max(record_end, end), record_bytes + size + -size % 4
        else:
            fixed_end = max(fixed_end, end)
    return max(fixed_end, record_end + (records - 1) * record_bytes if records else 0)
