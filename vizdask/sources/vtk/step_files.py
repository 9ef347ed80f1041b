"""The files that hold one step: which they are, and what can be told without loading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from vizdask._util.files import fingerprint, stamp
from vizdask.errors import DamagedFileError, InputError
from vizdask.sources.versions import FEW_FILES, stamp_text
from vizdask.sources.vtk.file_format import DataFile, Fields
from vizdask.sources.vtk.formats import find_format, format_of
from vizdask.sources.vtk.indexes import Entries, leaves

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Stamps:
    """The names, sizes and times of files, as text."""

    ends: str  # of the first and last piece, or of all if they are few
    middle: str = ""  # a digest of the others; empty if none is watched
    is_shared: bool = False  # whether they are the same for every field and time in these files


@dataclass(frozen=True)
class StepFiles:
    folder: Path
    entries: Entries
    place: int = 0  # among the times in those files
    fields: frozenset[str] | None = None  # None unless the files list them for each step

    def data_files(self, parts: tuple[str, ...]) -> tuple[DataFile, ...]:
        return _data_files(self, parts, stamp_text(f"{self.folder}/{self.entries[0][1]}"))

    def stamps(self, parts: tuple[str, ...], fields: Fields, is_sampled: bool) -> Stamps:
        listed = _few(self.entries)
        try:
            data_files = self.data_files(parts)
            ends = _few(data_files)
            is_shared = not any(format_of(each.path).has_files_per_step for each in ends)
            indexes = [self.folder / file for _, file in listed if not find_format(file)]
            names = " ".join(name for name, _ in listed)
            at_ends = f"{names} {self._stamped(indexes + _files(ends, fields))}"
            middle = data_files[1:-1] if len(ends) < len(data_files) and not is_sampled else ()
            between = fingerprint(self._stamped(_files(middle, fields))) if middle else ""
            return Stamps(at_ends, between, is_shared)
        except InputError:  # it fails the tasks that need this step, and no others
            return Stamps(self._stamped([self.folder / file for _, file in listed]))

    def written(self, parts: tuple[str, ...], field: str) -> int:
        try:
            files = [format_of(f.path).file_of(f, field) for f in _ends(self.data_files(parts))]
        except InputError:  # an index that is being written is not gone
            files = []
        stamps = map(stamp, files or [self.folder / file for _, file in _ends(self.entries)])
        return min(max(found[1], 1) if found else 0 for found in stamps)

    def why_incomplete(self, parts: tuple[str, ...], field: str) -> str | None:
        try:
            for data_file in self.data_files(parts):
                format_of(data_file.path).check(data_file, field)
        except DamagedFileError as error:
            return str(error).rpartition(". ")[0]  # without the advice: waiting may be enough
        except InputError:
            pass  # a fault of another kind is for the reader to explain
        return None

    def _stamped(self, files: list[Path]) -> str:
        prefix, paths = f"{self.folder}/", dict.fromkeys(map(str, files))
        return " ".join(f"{path.removeprefix(prefix)} {stamp_text(path)}" for path in paths)


def _files(data_files: Sequence[DataFile], fields: Fields) -> list[Path]:
    return [file for each in data_files for file in format_of(each.path).files(each, fields)]


def _ends(items: tuple[_Item, ...]) -> tuple[_Item, ...]:
    return items[:1] + items[1:][-1:]


def _few(items: tuple[_Item, ...]) -> tuple[_Item, ...]:
    return items if len(items) <= FEW_FILES else _ends(items)


@lru_cache(maxsize=64)  # it takes a stamp only so that a changed index is read again
def _data_files(step: StepFiles, parts: tuple[str, ...], version: object) -> tuple[DataFile, ...]:
    listed = (DataFile(step.folder / file, name, step.place, parts) for name, file in step.entries)
    found = (leaf for data_file in listed for leaf in leaves(data_file))
    return tuple(f for f in found if not format_of(f.path).has_one_block or f.wants(""))
