"""What a format must provide, and the unit that it reads."""

import importlib
import mmap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

from vizdask._util.plugins import Plugin
from vizdask.errors import DamagedFileError, Place
from vizdask.sources.model import FieldInfo

Vtk = Any  # an object of VTK's
Fields = Collection[str] | None  # None stands for all
Blocks = list[tuple[str, Vtk]]  # names and data sets; an empty block is None and keeps its place

MOST_BYTES_CHECKED = 64 << 20  # where `Format.check` would have to go through a whole file
# How the names start of arrays that shape the mesh, and of all that are no fields.
MESH_ARRAYS = ("vtkGhost", "HigherOrderDegrees", "RationalWeights")
BOOKKEEPING = (*MESH_ARRAYS, "vtkOriginal")
WALL_MARK = "vizdask wall"  # in the field data of a block that the file calls a wall


@dataclass(frozen=True)
class DataFile:
    """What one call of a reader reads."""

    path: Path
    name: str = ""  # what an index calls it
    step: int = 0  # among the times in the file
    parts: tuple[str, ...] = ()

    def name_of(self, block: str) -> str:
        return "/".join(filter(None, [self.name, block])) or "mesh"

    def wants(self, block: str) -> bool:
        return is_chosen(self.name_of(block), self.parts)


@dataclass(frozen=True)
class Timeline:
    times: tuple[float, ...] = ()
    is_static: bool = False  # whether the file says that its mesh never changes
    fields: tuple[frozenset[str], ...] = ()  # those of each step, if the file lists them
    places: tuple[int, ...] = ()  # each time's `DataFile.step`, if some steps are missing


@dataclass(frozen=True)
class BlockHeader:
    """What a file tells of a block without the block being loaded."""

    name: str
    cells: int
    is_solid: bool
    fields: dict[str, FieldInfo]


class Format:
    name: ClassVar[str]
    title: ClassVar[str]
    pattern: ClassVar[str]  # a regular expression for the end of a file's name, in lower case
    has_one_block: ClassVar[bool] = False
    has_times: ClassVar[bool] = False
    has_separate_elements: ClassVar[bool] = False  # each with points of its own
    has_files_per_step: ClassVar[bool] = False  # whether `files` depends on the step or the fields
    is_threadsafe: ClassVar[bool] = False
    tensor_order: ClassVar[str] = "xx yy zz xy yz xz"  # as the reader gives six components
    advice: ClassVar[str] = "If it is cut short or damaged, restore it or write it again."
    plugin: Plugin | None = None  # that adds it

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        """It may give more fields than were asked for."""
        raise NotImplementedError

    def timeline(self, path: Path) -> Timeline:
        return Timeline()

    def stored_time(self, path: Path) -> float | None:
        """Of a file with one step. Each file of a numbered series is asked, so it reads little."""
        return next(iter(self.timeline(path).times), None) if self.has_times else None

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        """Those that hold the mesh and these fields."""
        return [data_file.path]

    def file_of(self, data_file: DataFile, field: str) -> Path:
        """The one that holds this field's values."""
        return self.files(data_file, (field,))[-1]

    def check(self, data_file: DataFile, field: str) -> None:
        """Raises `DamagedFileError` for a file that is missing, or is cheaply seen to be cut short.

        It runs on the driver, so it may not use VTK.
        """
        for path in self.files(data_file, (field,)):
            check_present(path)

    def headers(self, data_file: DataFile) -> list[BlockHeader] | None:
        """One for each block that `read` gives, if they can be had without loading it."""
        return None


def is_chosen(name: str, parts: Sequence[str]) -> bool:
    """A block is chosen by its whole name, or by any level of it."""
    names = [name, *name.split("/")]
    return not parts or any(n == part or fnmatchcase(n, part) for n in names for part in parts)


def damaged(path: Path, cause: str) -> DamagedFileError:
    return DamagedFileError(f"{path}: {cause}. Restore the file, or write it again.")


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    if not path.is_file():
        raise damaged(path, "there is no such file")
    try:
        if not path.stat().st_size:
            raise damaged(path, "it is empty")
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise Place(path).error(f"cannot be read: {error.strerror}.") from None
    with content:
        yield content


def check_present(path: Path) -> None:
    with mapped(path):
        pass


def new(module: str, name: str) -> Vtk:
    return getattr(importlib.import_module(f"vtkmodules.vtk{module}"), name)()


def times_of(reader: Vtk) -> tuple[float, ...]:
    reader.UpdateInformation()
    return tuple(reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS()) or ())


def select(fields: Fields, *selections: Vtk) -> None:
    for selection in selections:
        for name in [selection.GetArrayName(i) for i in range(selection.GetNumberOfArrays())]:
            wanted = fields is None or name in fields or name.startswith(MESH_ARRAYS)
            selection.SetArraySetting(name, wanted)


def run(reader: Vtk, data_file: DataFile) -> Blocks:
    times = times_of(reader)
    if data_file.step >= max(len(times), 1):
        raise damaged(data_file.path, f"it has only {len(times)} steps now")
    succeeded = reader.UpdateTimeStep(times[data_file.step]) if times else reader.Update()
    if succeeded is not None and not succeeded:
        raise damaged(data_file.path, "VTK could not read it")
    return blocks_of(reader.GetOutputDataObject(0))


def blocks_of(data: Vtk, name: str = "") -> Blocks:
    """The leaves of a tree of blocks. The partitions of a block share its name."""
    if data is None or not data.IsA("vtkCompositeDataSet"):
        return [(name, data)]
    if data.IsA("vtkPartitionedDataSet"):
        count = data.GetNumberOfPartitions()
        return [(name, data.GetPartitionAsDataObject(place)) for place in range(count)]
    if data.IsA("vtkMultiBlockDataSet"):
        children = [data.GetBlock(place) for place in range(data.GetNumberOfBlocks())]
    else:
        count = data.GetNumberOfPartitionedDataSets()
        children = [data.GetPartitionedDataSet(place) for place in range(count)]
    blocks = []
    for place, child in enumerate(children):
        label = data.GetMetaData(place).Get(data.NAME()) if data.HasMetaData(place) else None
        label = text_of(label or "").strip() or (f"block{place}" if len(children) > 1 else "")
        blocks += blocks_of(child, "/".join(filter(None, [name, label])))
    return blocks


def text_of(name: str | bytes) -> str:
    """VTK hands over bytes where a name is not UTF-8."""
    return name.decode("latin-1") if isinstance(name, bytes) else name
