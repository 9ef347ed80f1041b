"""What a package needs to add a format of its own, through the entry point `vizdask.sources`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class Reader(ABC):
    """Reads the files whose names end as its entry point is named. It is made with no arguments.

    It may raise `vizdask.InputError` with words for the user.
    """

    has_static_mesh: bool = False  # whether all steps in one file have the same points and cells

    @abstractmethod
    def read(self, path: Path, step: int) -> Any:
        """A VTK data set, or a dict of them by the names of parts. Their arrays are the fields.

        `step` is a place in `times`, and 0 if there are none.
        """

    def times(self, path: Path) -> Sequence[float]:
        """Of the steps in this file. Without any, a series of files goes by their numbers."""
        return ()

    def other_files(self, path: Path) -> Sequence[Path]:
        """Those that `read` also opens, so that a change in them is noticed."""
        return ()
