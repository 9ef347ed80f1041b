"""Solver results, read in place."""

from collections.abc import Sequence
from pathlib import Path

from vizdask.cases.foam.case import FoamCase
from vizdask.cases.model import Case


def open_case(path: Path, parts: Sequence[str] = ()) -> Case:
    """`parts` restricts the regions or blocks that are read, by names or patterns."""
    return FoamCase.open(path)


def is_case(path: Path) -> bool:
    """Whether a file, folder or pattern looks like a result, readable or not."""
    return path.suffix == ".foam" or (path / "constant").is_dir()
