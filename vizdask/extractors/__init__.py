"""The kinds of view that we draw ourselves, as geometry in the world's coordinates.

A new one is a module here that is named as its key in `Layer`, with the functions of `Kind`.
Planning imports these modules, so they import their kernels late.
"""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Protocol, cast

from vizdask.config.campaign.layer import Layer
from vizdask.fields.formula import Expression, Statistic
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.geometry import Part
    from vizdask.extractors.indexed_mesh import IndexedMesh

Lighting = Literal["none", "creased", "smooth"]
Form = Literal["surface", "lines", "points", "volume", "probes", "sums"]
PartsAt = Callable[[Step], list["Part"]]


@dataclass(frozen=True)
class Extractor:
    """A plain value that holds all that its geometry depends on, and nothing of the camera."""

    FORM: ClassVar[Form] = "surface"
    LIGHTING: ClassVar[Lighting] = "smooth"
    IS_SCANNED: ClassVar[bool] = False  # the extremes of what it follows rule out pieces
    IF_EMPTY: ClassVar[str] = ""  # what to tell the user, with {} for the case

    smooth: bool  # it has a value for each corner, and not for each polygon
    parts: tuple[str, ...] = field(default=(), kw_only=True)  # regions or blocks; none for all

    @property
    def followed(self) -> Expression | None:
        """What it follows, if it varies with a quantity and not only with the mesh."""
        return None

    @property
    def changes_with_time(self) -> bool:
        """Even on a mesh that does not."""
        return bool(self.followed and self.followed.fields)

    def with_fields_for(self, names: Mapping[Statistic, str]) -> "Extractor":
        """With each statistic in what it follows replaced by a field that holds its values."""
        return self

    @property
    def layer_count(self) -> int:
        """A slice has one for each plane."""
        return 1

    @property
    def most_points(self) -> int | None:
        """At which it takes values, if that is known without the mesh."""
        return None

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        """False spares loading the piece."""
        raise NotImplementedError

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        """Does what the steps share. Threads may then ask for each one's parts."""
        raise NotImplementedError

    def on(self, mesh: "IndexedMesh", pieces: Sequence[int]) -> "Course":
        """A shape that runs from piece to piece chooses its own way through them."""
        return _InTurn(self, mesh, pieces)


class Course(Protocol):
    """An extractor's way through the pieces of one mesh, for several steps at once."""

    def pieces(self, steps: Sequence[Step]) -> Iterator[int]: ...

    def touches(self, piece: int, step: Step) -> bool: ...

    def prepare(self, piece: int) -> PartsAt: ...


class _InTurn(NamedTuple):
    extractor: Extractor
    mesh: "IndexedMesh"
    chosen: Sequence[int]

    def pieces(self, steps: Sequence[Step]) -> Iterator[int]:
        return iter(self.chosen)

    def touches(self, piece: int, step: Step) -> bool:
        return self.extractor.touches(self.mesh, piece, step)

    def prepare(self, piece: int) -> PartsAt:
        return self.extractor.prepare(self.mesh, piece)


class Instance(NamedTuple):
    """One layer of a shape, on one copy of the model."""

    layer: int
    copy: int


class ViewNames(Protocol):
    """What the names in a view stand for, in one case."""

    def patches(self, key: str) -> tuple[str, ...]: ...

    def quantity(self, key: str, name: str, is_vector: bool = False) -> Expression: ...


class Kind(Protocol):
    """The functions that the module of each kind has."""

    def title(self, view: Layer) -> str: ...

    def extractor(self, view: Layer, names: ViewNames) -> Extractor: ...


def kind_of(view: Layer) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{view.kind}"))
