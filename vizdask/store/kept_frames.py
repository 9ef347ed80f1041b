"""The frames that a program has drawn, by step. Once a step is purged, they are its only copy."""

import filecmp
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from vizdask._util.files import refresh
from vizdask.store.ownership import set_aside
from vizdask.store.paths import OutputFolder


@dataclass(frozen=True)
class KeptFrames:
    """Of one variable on one view of one case."""

    folder: Path
    program: str  # the key of the command and of its other inputs

    def file(self, step: str, key: str) -> Path:
        """`key` is that of the step's data."""
        return self.folder / f"{self.program}@{key}@{quote(step, safe='')}.png"

    def keys(self) -> dict[str, str]:
        """By step, of the frames that this program drew."""
        names = (file.stem.split("@") for file in self._files())
        return {unquote(step): key for program, key, step in names if program == self.program}

    def by_step(self) -> dict[str, list[Path]]:
        """Whichever program drew them."""
        found = defaultdict(list)
        for file in self._files():
            found[_step_of(file)].append(file)
        return dict(found)

    def make_way(self, old: Iterable[Path], draft: Path, output: OutputFolder, name: Path) -> None:
        """For a step's new frame. `name` is what an earlier one is set aside as."""
        for file in old:
            # If the step has been written anew, its earlier frame cannot be drawn again.
            if file.name.startswith(f"{self.program}@") and not filecmp.cmp(file, draft, False):
                set_aside(file, output, name)
            else:
                file.unlink()

    def _files(self) -> list[Path]:
        refresh(self.folder)
        return list(self.folder.glob("*@*@*.png"))


def remove_frames(of_case: Path, but_for: Container[str]) -> int:
    """Of all steps but those. Returns the bytes that it has freed."""
    freed = 0
    for file in of_case.glob("*/*@*@*.png"):
        if _step_of(file) not in but_for:
            with suppress(OSError):
                size = file.stat().st_size
                file.unlink()
                freed += size
    return freed


def _step_of(file: Path) -> str:
    return unquote(file.stem.rpartition("@")[2])
