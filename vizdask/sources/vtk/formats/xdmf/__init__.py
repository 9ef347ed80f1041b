"""XDMF 2 and 3. VTK's wheel has only the reader for version 2, which misreads ordinary files."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from vizdask._util.files import stamp
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import numpy_of
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    check_present,
    damaged,
)
from vizdask.sources.vtk.formats import hdf5
from vizdask.sources.vtk.formats.xdmf.attributes import add_attribute
from vizdask.sources.vtk.formats.xdmf.document import Document, Element
from vizdask.sources.vtk.formats.xdmf.grids import Grid, attributes_of, mesh_elements, steps_in
from vizdask.sources.vtk.formats.xdmf.items import Items, heavy_file, parts_of
from vizdask.sources.vtk.formats.xdmf.meshes import MeshReader


@dataclass(frozen=True)
class _Contents:
    document: Document
    times: tuple[float, ...]
    steps: list[list[Grid]]
    stamps: dict[Path, object]  # of the files that it includes


@dataclass
class _Block:
    """Grids with the same mesh, such as a bare one and a series for each field."""

    grid: Grid
    data: Vtk
    attributes: dict[str, Element]


class Xdmf(Format):
    name, title, pattern = "xdmf", "XDMF", "xdmf|xmf|xdmf2|xmf2|xdmf3|xmf3"
    has_times = has_files_per_step = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        document, grids = _step(data_file)
        elements = [element for grid in grids for element in mesh_elements(document, grid)]
        for grid in grids:
            named = attributes_of(document, grid).items()
            elements += [element for name, element in named if fields is None or name in fields]
        items = [item for element in elements for item in parts_of(document, element)]
        light = [document.file_of(element) for element in (*(g.element for g in grids), *items)]
        heavy = [heavy_file(document, item) for item in items]
        return list(dict.fromkeys([data_file.path, *light, *filter(None, heavy)]))

    def check(self, data_file: DataFile, field: str) -> None:
        for path in self.files(data_file, (field,)):
            check_present(path)
            hdf5.check_size(path)

    def timeline(self, path: Path) -> Timeline:
        contents = _contents(path)
        document, steps = contents.document, contents.steps
        fields = [{name for g in grids for name in attributes_of(document, g)} for grids in steps]
        known: dict[Element, bytes] = {}
        meshes = {
            tuple(dict.fromkeys(_address(document, grid, known) for grid in grids))
            for grids in steps
        }
        return Timeline(contents.times, len(meshes) == 1, tuple(map(frozenset, fields)))

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        document, grids = _step(data_file)
        with Items(document) as items:
            blocks = _blocks(document, items, grids)
            has_several = len({block.grid.series for block in blocks}) > 1
            named = [
                ("/".join(filter(None, [b.grid.series * has_several, b.grid.name])), b)
                for b in blocks
            ]
            for label, block in named:
                for name, element in block.attributes.items():
                    if data_file.wants(label) and (fields is None or name in fields):
                        add_attribute(document, items, name, element, block.data)
        chosen = [(label, block) for label, block in named if data_file.wants(label)]
        _remark_on_overlap(data_file.path, chosen)
        return [(label, block.data) for label, block in chosen]


def _step(data_file: DataFile) -> tuple[Document, list[Grid]]:
    contents = _contents(data_file.path)
    if data_file.step >= len(contents.steps):
        raise damaged(data_file.path, f"it has only {len(contents.steps)} steps now")
    document, grids = contents.document, contents.steps[data_file.step]
    own = {document.file_of(grid.element) for grid in grids}
    if any(stamp(path) != contents.stamps.get(path) for path in own - {data_file.path}):
        _parsed.cache_clear()
        contents = _contents(data_file.path)
        return contents.document, contents.steps[min(data_file.step, len(contents.steps) - 1)]
    return document, grids


def _contents(path: Path) -> _Contents:
    return _parsed(path, stamp(path))


@lru_cache(maxsize=4)  # it takes a stamp only so that a changed file is read again
def _parsed(path: Path, version: object) -> _Contents:
    document = Document(path)
    steps = steps_in(document)
    times = tuple(time for time in steps if time is not None)
    return _Contents(document, times, [*steps.values()], {f: stamp(f) for f in document.files})


def _address(document: Document, grid: Grid, known: dict[Element, bytes]) -> bytes:
    """Equal for two grids only if they name the same arrays for their meshes."""
    elements = mesh_elements(document, grid)
    for element in elements:
        if element not in known:
            digest = hashlib.sha1(usedforsecurity=False)
            for item in parts_of(document, element):
                text = heavy_file(document, item), (item.text or "").strip()
                digest.update(repr((sorted(item.items()), text)).encode())
            known[element] = digest.digest()
    return b"".join(known[element] for element in elements)


def _blocks(document: Document, items: Items, grids: list[Grid]) -> list[_Block]:
    """FEniCS may store a copy of the mesh for each field, so meshes are compared by value too."""
    known: dict[Element, bytes] = {}
    by_address: dict[bytes, _Block] = {}
    by_value: dict[bytes, _Block] = {}
    has_copies = len({grid.series for grid in grids}) > 1
    for grid in grids:
        if (address := _address(document, grid, known)) not in by_address:
            data = MeshReader(document, items, *mesh_elements(document, grid)).read()
            value = _digest(data) if has_copies and data.IsA("vtkUnstructuredGrid") else address
            by_address[address] = by_value.setdefault(value, _Block(grid, data, {}))
        by_address[address].attributes |= attributes_of(document, grid)
    blocks = list(by_value.values())
    # A bare mesh that was written first would hide the same cells with fields, in another order.
    covered = {_extent(block.data) for block in blocks if block.attributes and has_copies}
    return [b for b in blocks if b.attributes or not covered or _extent(b.data) not in covered]


def _digest(data: Vtk) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    cells = data.GetCells()
    for array in data.GetPoints().GetData(), cells.GetOffsetsArray(), cells.GetConnectivityArray():
        digest.update(np.ascontiguousarray(numpy_of(array)).tobytes())
    return digest.digest()


def _extent(data: Vtk) -> tuple[float, ...]:
    # A grid's own bounds would follow its cells' labels, which are not yet checked.
    bounds = (data.GetPoints() if data.IsA("vtkPointSet") else data).GetBounds()
    return data.GetNumberOfCells(), *bounds


def _remark_on_overlap(path: Path, blocks: list[tuple[str, _Block]]) -> None:
    if len({block.grid.series for _, block in blocks}) < 2:
        return
    first: dict[tuple[float, ...], str] = {}
    for label, block in blocks:
        if (other := first.setdefault(_extent(block.data), label)) != label:
            remark(f"{path}: '{other}' and '{label}' lie on each other. Choose one with 'parts'.")
