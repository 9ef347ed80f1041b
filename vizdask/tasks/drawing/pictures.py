"""What a builder gives for a frame, whether it draws one shape or a scene."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from vizdask._util.arrays import Array
from vizdask.outputs.frame_checks import Samples
from vizdask.tasks.drawing.composition import Composition
from vizdask.tasks.movies.chunks import Frame


class Panel(Protocol):
    @property
    def image(self) -> Array:
        """Each pixel's value."""

    @property
    def samples(self) -> Samples:
        """Those by which blank and frozen frames are found: values, or colours as integers."""

    def paint(self, canvas: Array) -> None: ...


class Picture(NamedTuple):
    panels: Sequence[Panel]
    coverage: float | None = None  # of a delta: the part of the case's pixels that is not masked


class Builder(Protocol):
    """Its methods raise `InputError` for a frame whose data could not be read."""

    def extremes(self, frame: Frame) -> Iterator[tuple[int, Array]]:
        """Legends' numbers, each with values that span the same range as the frame's."""

    def pixels(self, frame: Frame) -> Iterator[tuple[int, Array]]:
        """Likewise, with a value for each pixel."""

    def geometry(self, frame: Frame) -> list[tuple[Composition, Array]]:
        """The case's whole shapes, and their values with all their components."""

    def picture(self, frame: Frame) -> Picture: ...

    def remarks(self) -> list[str]:
        """Warnings about the frames so far."""
