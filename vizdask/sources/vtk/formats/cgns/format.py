"""CGNS, in HDF5 or ADF."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import numpy_of, points_of
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    damaged,
    mapped,
    new,
    run,
)
from vizdask.sources.vtk.formats import hdf5
from vizdask.sources.vtk.formats.cgns import adf
from vizdask.sources.vtk.formats.cgns.excerpt import is_plain, is_wanted, write_excerpt
from vizdask.sources.vtk.formats.cgns.motion import Motion
from vizdask.sources.vtk.formats.cgns.node import Node
from vizdask.sources.vtk.formats.cgns.steps import Steps, ZoneState, steps_of
from vizdask.sources.vtk.formats.cgns.tree import root_of


@dataclass(frozen=True)
class _Contents:
    steps: Steps
    is_plain: bool
    most_blocks: int  # 0 if all steps have the same zones


class Cgns(Format):
    name, title, pattern = "cgns", "CGNS", "cgns"
    has_times = True

    def check(self, data_file: DataFile, field: str) -> None:
        with mapped(data_file.path) as content, ExitStack() as files:
            if content[4:7] == adf.SIGNATURE:
                adf.AdfFile(data_file.path, files)
        hdf5.check_size(data_file.path)

    def timeline(self, path: Path) -> Timeline:
        with root_of(path) as root:
            steps = steps_of(root)
        meshes = {tuple(replace(s, solutions=()) for s in states) for states in steps.values()}
        return Timeline(tuple(steps), is_static=len(steps) > 1 and len(meshes) == 1)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        path = data_file.path
        contents = _contents(path.absolute(), stamp(path))
        if data_file.step >= len(contents.steps):
            raise damaged(path, f"it has only {len(contents.steps)} steps now")
        states = [*contents.steps.values()][data_file.step]
        if contents.is_plain:
            blocks = _read_steady(path, path, fields)
        else:
            with tempfile.TemporaryDirectory(prefix="vizdask-") as folder:
                excerpt = Path(folder) / path.name
                try:
                    with root_of(path) as root:
                        write_excerpt(excerpt, root, states, fields)
                except (OSError, RuntimeError, ValueError) as error:
                    raise Place(path).error(
                        f'a step of it cannot be copied to {folder}: "{error}". '
                        "Set TMPDIR to a folder with room, or restore the file if it is damaged."
                    ) from None
                blocks = _read_steady(excerpt, path, fields)
        motions = {f"{state.base}/{state.zone}": state.motion for state in states}
        for name, data in blocks:
            if data and (motion := motions.get("/".join(name.split("/")[:2]))):
                _move(data, motion)
        spare: Blocks = [(blocks[0][0] if blocks else "", None)] * (
            contents.most_blocks - len(blocks)
        )
        return [(_name(name), data) for name, data in blocks + spare]


@lru_cache(maxsize=4)  # it takes a stamp only so that a changed file is read again
def _contents(path: Path, version: object) -> _Contents:
    with root_of(path) as root:
        steps = steps_of(root)
        zones = {tuple((s.base, s.zone) for s in states) for states in steps.values()}
        most = max(_most_blocks(root, states) for states in steps.values()) if len(zones) > 1 else 0
        return _Contents(steps, is_plain(root), most)


def _most_blocks(root: Node, states: Sequence[ZoneState]) -> int:
    zones = [root.children[state.base].children[state.zone] for state in states]
    patches = (group.labelled("BC_t") for zone in zones for group in zone.labelled("ZoneBC_t"))
    sections = (zone.labelled("Elements_t") for zone in zones)
    return len(zones) + sum(map(len, patches)) + sum(map(len, sections))


def _read_steady(path: Path, original: Path, fields: Fields) -> Blocks:
    reader = new("IOCGNSReader", "vtkCGNSReader")
    reader.SetFileName(str(path))
    reader.SetUseUnsteadyPattern(True)
    reader.SetUnsteadySolutionStartTimestep(0)
    reader.UpdateInformation()
    reader.EnableAllBases()
    reader.SetLoadBndPatch(True)
    listed = set()
    for selection in (reader.GetCellDataArraySelection(), reader.GetPointDataArraySelection()):
        for name in map(selection.GetArrayName, range(selection.GetNumberOfArrays())):
            selection.SetArraySetting(name, is_wanted(name, fields))
            listed.add(name)
    blocks = run(reader, DataFile(original))
    if fields is None:
        tables = [t for _, d in blocks if d for t in (d.GetCellData(), d.GetPointData())]
        given = {t.GetArrayName(i) for t in tables for i in range(t.GetNumberOfArrays())}
        for name in sorted(n for n in listed if n not in given and n[:-1] not in given):
            remark(f"{original}: it lists the field '{name}', but VTK does not return it.")
    return blocks


def _move(data: Vtk, motion: Motion) -> None:
    """A zone may share its points with its patches, so they are replaced and not changed."""
    if data.GetPoints() is not None:
        data.SetPoints(points_of(motion.moved(numpy_of(data.GetPoints().GetData()))))


def _name(name: str) -> str:
    """A boundary condition has one name in all zones."""
    _, is_patch, patch = name.rpartition("/Patches/")
    return f"patches/{patch}" if is_patch else name.removesuffix("/Internal")
