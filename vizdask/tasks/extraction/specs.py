"""The work that reads a case. Each task takes one group of its pieces."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vizdask.extractors import Extractor
from vizdask.fields.formula import Expression, Statistic
from vizdask.fields.reading import FieldReader
from vizdask.sources.model import Source, Step
from vizdask.tasks.work import Cached, Work


class Group(NamedTuple):
    number: int
    total: int

    def pieces(self, count: int) -> range:
        return range(count * self.number // self.total, count * (self.number + 1) // self.total)


class GeometryFiles(NamedTuple):
    """Where one geometry is stored."""

    paths: tuple[Path, ...]  # one for each group
    name: str


@dataclass(frozen=True)
class IndexMesh(Cached):
    """Finds the bounds, patches and borders of each piece, for some versions of a mesh."""

    ENTRY = "vizdask.tasks.extraction.index_mesh:index_mesh"
    READS_CASE = True
    group: Group
    source: Source
    meshes: Mapping[str, Step]  # a step that has each version


@dataclass(frozen=True)
class Scan(Cached):
    """Finds a quantity's extremes in each piece, so that most pieces need never be loaded.

    Of one that needs the mesh, it also keeps the values that each piece's neighbours need.
    """

    ENTRY = "vizdask.tasks.extraction.scan:scan"
    READS_CASE = True
    group: Group
    fields: FieldReader
    index: tuple[Path, ...]
    quantity: Expression
    meshes: Mapping[Step, str]  # each step's version


@dataclass(frozen=True)
class ReduceVolume(Cached):
    """Takes a statistic in every cell, for shapes that follow it or that change with time."""

    ENTRY = "vizdask.tasks.extraction.reduce_volume:reduce_volume"
    READS_CASE = True
    group: Group
    fields: FieldReader
    index: tuple[Path, ...]  # of the first step's mesh
    statistic: Statistic
    meshes: Mapping[Step, str]
    weights: tuple[float, ...]


@dataclass(frozen=True)
class Compile(Work):
    """Makes a shape's polygons, and their stencils."""

    ENTRY = "vizdask.tasks.extraction.compile:compile_geometry"
    READS_CASE = True
    target: Path
    group: Group
    fields: FieldReader
    index: tuple[Path, ...]
    scans: tuple[Path, ...]
    extractor: Extractor
    geometries: Mapping[str, Step]  # by name: a step that has it
    method: str  # it goes into their digests


@dataclass(frozen=True)
class Extract(Work):
    """Reads one field over some steps, once for all shapes."""

    ENTRY = "vizdask.tasks.extraction.extract:extract"
    READS_CASE = True
    group: Group
    fields: FieldReader
    index: tuple[Path, ...]  # only for a field that needs the mesh
    field: str
    targets: Mapping[Path, Mapping[Step, GeometryFiles]]
    is_only_kept: bool  # no frame will then report a step that cannot be read
