"""Solver results, read in place."""

from collections.abc import Sequence
from pathlib import Path

from vizdask.sources.model import Source


def open_case(path: Path, parts: Sequence[str] = (), clouds: Sequence[str] = ()) -> Source:
    """`parts` restricts the regions or blocks that are read, by names or patterns.

    Only the `clouds` that are named are looked for, since any rank may hold them.
    """
    # Each family of readers is slow to import, and is imported only when it is needed.
    from vizdask.sources.openfoam.case import FoamCase, is_foam

    if is_foam(path):
        return FoamCase.open(path, parts, clouds)
    from vizdask.sources.vtk.opening import open_vtk

    return open_vtk(path, parts, clouds)


def is_case(path: Path) -> bool:
    """Whether a file, folder or pattern looks like a result, readable or not."""
    from vizdask.sources.openfoam.case import is_foam
    from vizdask.sources.vtk.finding import looks_like_result

    return is_foam(path) or looks_like_result(path)
