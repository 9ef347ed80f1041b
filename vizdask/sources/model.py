"""The small interface between result formats and everything that draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Association, CellSelection, Crossing, Mesh, Patch


@dataclass(frozen=True)
class Step:
    time: float
    name: str
    is_timed: bool = True  # else `time` is only a file's number

    def stamp(self, text: str) -> str:
        """`text` is its time, or a span of times."""
        return f"t = {text}" if self.is_timed else "" if self == TIMELESS else f"step {text}"


TIMELESS = Step(0.0, "steady", is_timed=False)


@dataclass(frozen=True)
class FieldInfo:
    components: int
    units: str
    association: Association = "cell"


@dataclass(frozen=True)
class Outline:
    cells: int
    bounds: Array  # (low, high)
    is_solid: bool  # false if it has only sheets


class Reader(Protocol):
    """What workers ask of a result, on one step's mesh. Threads may share it."""

    @property
    def piece_count(self) -> int: ...

    def mesh(self, piece: int) -> Mesh: ...

    def mesh_digest(self, piece: int) -> str:
        """Equal for two steps if the piece's points and cells really are."""

    def read(self, field: str, step: Step, selection: CellSelection) -> Array:
        """A cell field at the selected cells, then faces: (len(selection), components).

        It is in double precision unless the file has single. A piece without the field gives NaN.
        """

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        """Likewise a point field, at these rising points, as `Mesh.file_points` numbers them."""

    def particles(self, cloud: str, step: Step, piece: int) -> Array:
        """The positions of those that it holds. `read_points` gives their fields, in this order."""

    def jump(
        self, field: str, step: Step, selection: CellSelection, crossing: Crossing
    ) -> Array | None:
        """A cell field on the near and the far half of a cyclic pair, if it jumps between them."""


class Source(Protocol):
    """A result on disk. Every method raises `InputError` rather than return doubtful data.

    It is a small value that can be pickled. Planning runs on a login node, so these methods load
    nothing large. What it says of the mesh holds for the step given to `at`, or else for its
    first. It may remember versions, so open it again to see a change.
    """

    @property
    def path(self) -> Path: ...

    @property
    def format(self) -> str:
        """A short name in lower case, such as "openfoam"."""

    @property
    def has_field_files(self) -> bool:
        """Whether each field of each step has files of its own, which show when they are whole."""

    @property
    def layout(self) -> str:
        """The format and its variant, in words."""

    def steps(self) -> list[Step]:
        """In rising order. A result without time has the one step `TIMELESS`."""

    def listings(self) -> list[Path]:
        """A few files and folders, of which one changes when a step is added or the end moves."""

    def end_time(self) -> float | None:
        """At which the solver is set to stop, if the result says."""

    def fields(self, step: Step) -> set[str]: ...

    def cloud_names(self, step: Step) -> set[str]:
        """All that it has, whether or not it was opened with them."""

    def templates(self, step: Step) -> set[str]:
        """Those of its fields whose values only the solver could work out."""

    def field_info(self, field: str, step: Step) -> FieldInfo: ...

    def field_version(self, field: str, step: Step) -> str:
        """A short text that changes when the field's files do. Compare with `is_same_version`."""

    def mesh_version(self, step: Step) -> str:
        """Equal for two steps only if they certainly have the same mesh, in the same pieces."""

    def has_other_mesh(self, step: Step, other: Step) -> bool:
        """True only if it is certain, and cheap to find out, that their meshes differ."""

    def steps_with_mesh(self) -> set[str]:
        """The names of those that hold a mesh, which later steps without one take."""

    def is_only_on_walls(self, field: str, step: Step) -> bool:
        """Whether the cells have no values of it, as of a wall's shear stress."""

    def written(self, field: str, step: Step) -> int:
        """The time, in nanoseconds, of the older of its first and last piece's files.

        It is 0 if one of them is missing, and is never remembered.
        """

    def why_incomplete(self, field: str, step: Step) -> str | None:
        """A clause that names a file which is missing or cut short, as when it is being written."""

    def at(self, step: Step) -> "Source":
        """The same result, with that step's mesh."""

    def reader(self, step: Step) -> Reader: ...

    @property
    def piece_count(self) -> int: ...

    def parts(self) -> list[str]:
        """The names of its regions or blocks, and of its patches."""

    def patches(self) -> list[Patch]:
        """Those that users can name. Their starts and sizes mean nothing."""

    def cell_counts(self) -> tuple[int, int]:
        """Cells in all, and the most that are in memory at once; estimated where that is dear."""

    def outline(self) -> Outline | None:
        """Exact. None if finding out would need more memory than a login node should give."""

    def point_blocks(self, piece: int) -> Iterator[Array]:
        """A piece's points, a few at a time; none at all where `outline` gives None.

        Of pieces that are blocks of one mesh file, the first gives the points of all.
        """

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        """Of the finite values or magnitudes that it stores, on boundaries too; None if none."""
