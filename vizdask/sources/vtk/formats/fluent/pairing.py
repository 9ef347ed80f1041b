"""Which case file a data file belongs to, from the names that Fluent gives them."""

import os
import re
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp

_NAME = re.compile(r"(?is)(.*)\.(cas|dat)(\.gz|\.h5)?")
_NUMBER = r"\d+(?:\.\d+)?(?:[eE][-+]\d+)?"
_COUNTER = re.compile(rf"(?s)(.*?)({_NUMBER})")
_SUFFIX = re.compile(rf"(?s)(.*?)[-_.]?{_NUMBER}")
_AUTOSAVED = re.compile(r"\d{3}(?:[eE][-+]\d+)?$")


@dataclass(frozen=True)
class FileName:
    stem: str
    is_case: bool
    is_hdf: bool

    @classmethod
    def of(cls, name: str) -> "FileName | None":
        found = _NAME.fullmatch(name)
        if not found:
            return None
        return cls(found[1], found[2].lower() == "cas", (found[3] or "").lower() == ".h5")

    @property
    def twin(self) -> "FileName":
        return FileName(self.stem, not self.is_case, self.is_hdf)

    @property
    def counter(self) -> tuple[str, float] | None:
        """What comes before the number that ends the stem, and that number."""
        found = _COUNTER.fullmatch(self.stem)
        return (found[1], float(found[2])) if found else None


def is_fluent_data(path: Path) -> bool:
    """`.dat` is also the ending of Tecplot's files, and of tables."""
    if path.suffix.lower() != ".dat":
        return False
    try:
        with path.open("rb") as file:
            return re.match(rb"\s*\(\d+ ", file.read(64)) is not None
    except OSError:
        return False


class Folder:
    def __init__(self, names: list[str]) -> None:
        # An unpacked file is preferred to its gzipped twin, which sorts after it.
        shown = sorted((name for name in names if not name.startswith(".")), reverse=True)
        self.files = {key: name for name in shown if (key := FileName.of(name))}
        self._counted = defaultdict(list)
        for key, name in self.files.items():
            if key.is_case and key.counter:
                self._counted[key.counter[0], key.is_hdf].append((key.counter[1], name))
        for cases in self._counted.values():
            cases.sort()

    def cases_of(self, data: FileName) -> list[str]:
        """Its own case file, and for a file that autosave wrote also those that it is named after.

        Autosave adds numbers to a name, and writes the case again only when it has changed.
        """
        stems, is_autosaved = [data.stem], _AUTOSAVED.search(data.stem)
        while shorter := _SUFFIX.fullmatch(stems[-1]):
            stems.append(shorter[1])
        names = [self.files.get(FileName(stem, True, data.is_hdf)) for stem in stems]
        if not names[0] and is_autosaved and (counter := data.counter):
            cases = self._counted.get((counter[0], data.is_hdf), [])
            place = bisect(cases, counter[1], key=lambda case: case[0])
            names[0] = cases[place - 1][1] if place else None
        return [name for name in names if name][: None if is_autosaved else 1]

    def only_case(self, is_hdf: bool) -> str | None:
        cases = [name for key, name in self.files.items() if key.is_case and key.is_hdf == is_hdf]
        return cases[0] if len(cases) == 1 else None


def folder_of(path: Path) -> Folder:
    try:
        return Folder(os.listdir(path))  # noqa: PTH208
    except OSError:
        return Folder([])


@lru_cache(maxsize=4)  # it takes a stamp only so that a changed folder is listed again
def _folder_at(path: Path, version: object) -> Folder:
    return folder_of(path)


def pair_of(path: Path) -> tuple[Path, Path]:
    """The case and the data file, given either, and whether the other exists or not."""
    key = FileName.of(path.name)
    assert key
    ending = ".h5" if key.is_hdf else ""
    twin = path.with_name(f"{key.stem}.{'dat' if key.is_case else 'cas'}{ending}")
    if not twin.exists():
        folder = _folder_at(path.absolute().parent, stamp(path.parent))
        if key.is_case:
            name = folder.files.get(key.twin)
        else:
            name = next(iter(folder.cases_of(key)), folder.only_case(key.is_hdf))
        twin = path.with_name(name) if name else twin
    return (path, twin) if key.is_case else (twin, path)
