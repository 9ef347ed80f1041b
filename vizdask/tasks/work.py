"""What every kind of work has in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from vizdask._util.arrayfile import ArrayFile
from vizdask.errors import DamagedFileError


class Work:
    """A plain value, which planning builds without importing any kernel."""

    ENTRY: ClassVar[str]  # the function that does it in a task process
    READS_CASE: ClassVar[bool] = False  # such tasks take turns, to spare the file system


@dataclass(frozen=True)
class Cached(Work):
    """Work whose result is a cache, named by what it depends on. It is done only on demand."""

    target: Path

    @staticmethod
    def is_done(target: Path) -> bool:
        """A file with steps that could not be read serves one run, and is then made again."""
        try:
            return not ArrayFile(target).meta["problems"]
        except DamagedFileError:
            return False
