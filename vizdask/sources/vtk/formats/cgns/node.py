"""A node of a CGNS file, however it is stored."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError
from vizdask.sources.vtk.file_format import damaged

LINK = "LK"
MOST_LINKS = 8  # in a row


class Node:
    path: Path
    name: str
    label: str
    type: str

    def list_children(self) -> Iterator["Node"]:
        """In the order of their making."""
        raise NotImplementedError

    def data(self) -> Array:
        """With the fastest index last, as in C."""
        raise NotImplementedError

    @cached_property
    def children(self) -> dict[str, "Node"]:
        return {child.name: child for child in self.list_children()}

    def labelled(self, label: str) -> list["Node"]:
        return [child for child in self.children.values() if child.label == label]

    def first(self, label: str) -> "Node | None":
        return next(iter(self.labelled(label)), None)

    def numbers(self, name: str) -> Array:
        """Of a child, and empty without one."""
        child = self.children.get(name)
        values = np.empty(0) if child is None else child.data().astype(np.float64).ravel()
        if not np.isfinite(values).all():
            raise self.error(f"has a {name} that is not a number")
        return values

    def words(self) -> list[str]:
        """One for each row of characters."""
        rows = np.atleast_1d(self.data()).astype(np.uint8)
        return (
            [text(row.tobytes()) for row in rows.reshape(-1, rows.shape[-1])] if rows.size else []
        )

    def error(self, cause: str) -> DamagedFileError:
        return damaged(self.path, f"its node '{self.name}' {cause}")


def text(characters: bytes) -> str:
    return characters.partition(b"\0")[0].decode(errors="replace").strip()
