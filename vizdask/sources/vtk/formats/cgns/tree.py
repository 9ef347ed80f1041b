"""Opening a CGNS file as a tree of nodes, and those nodes in HDF5."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats import hdf5_contents
from vizdask.sources.vtk.formats.cgns import adf
from vizdask.sources.vtk.formats.cgns.node import LINK, MOST_LINKS, Node, text


class HdfNode(Node):
    def __init__(self, path: Path, name: str, group: Any) -> None:
        self.path, self.name, self.group = path, name, group
        for _ in range(MOST_LINKS):
            if self._attribute("type") != LINK:
                break
            self.group = self.group.get(" link", self.group)
        self.label, self.type = self._attribute("label"), self._attribute("type")
        if self.type == LINK:
            target = hdf5_contents.array_of(self.group.get(" file", self.group[" path"]))
            raise self.error(f"is a link to '{text(target.tobytes())}', which is missing")

    @property
    def address(self) -> tuple[Path, str]:
        return Path(self.group.file.filename).absolute(), self.group.name

    @property
    def is_old(self) -> bool:
        """Before version 3.2 the order of nodes was not stored, without which VTK may crash."""
        return not self.group.id.get_create_plist().get_link_creation_order()

    def _attribute(self, name: str) -> str:
        value = np.ravel(self.group.attrs.get(name, b""))[0]
        return text(value.encode() if isinstance(value, str) else bytes(value))

    def list_children(self) -> Iterator[Node]:
        for name in self.group:
            if not name.startswith(" "):
                yield HdfNode(self.path, name, self.group[name])

    def data(self) -> Array:
        item = self.group.get(" data")
        return np.empty(0) if item is None else hdf5_contents.array_of(item)


@contextmanager
def root_of(path: Path) -> Iterator[Node]:
    with mapped(path) as content:
        head = content[:8]
    if head[4:7] == adf.SIGNATURE:
        with ExitStack() as files:
            yield adf.AdfFile(path, files).root()
    elif head[1:4] == b"HDF":
        with hdf5_contents.opened(path) as file:
            yield HdfNode(path, "", file)
    else:
        raise damaged(path, "it is not a CGNS file, in either HDF5 or ADF")
