"""What every kind of work has in common, as far as planning and resuming care."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from vizdask._util.arrayfile import read_meta
from vizdask._util.files import fingerprint
from vizdask.config.campaign.schema import Format
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt

Limits = tuple[float, float]
RANGE_FACTS = ("range", "delta_range")  # what the event log calls the legends' limits


def is_complete(stored: Path) -> bool:
    """A file with steps that could not be read serves one run, and is then made again."""
    meta = read_meta(stored)
    return meta is not None and not meta.get("problems")


class Work:
    """A plain value. `ENTRY` names the function that does the work in a task process."""

    ENTRY: ClassVar[str]
    READS_CASE: ClassVar[bool] = False  # such tasks take turns, to spare the file system


class Stored(Work, ABC):
    """Work whose results lie in the store, named by fingerprint. It is done only on demand."""

    @abstractmethod
    def products(self) -> Sequence[Path]: ...

    def is_done(self) -> bool:
        return all(is_complete(product) for product in self.products())


@dataclass(frozen=True)
class Published(Work):
    """Work whose results are the user's, and are vouched for by a receipt."""

    output: OutputFolder
    receipt: Path

    def open_receipt(self) -> Receipt:
        return Receipt(self.receipt, self.output)


@dataclass(frozen=True)
class Frame:
    position: int  # its number in the movie
    stamp: str  # such as "t = 0.5"
    step: str
    baseline_step: str | None
    key: str  # of everything that its values depend on


@dataclass(frozen=True)
class Painting(Published, ABC):
    """Work that writes frames as files, and as a segment of the movie."""

    frames: tuple[Frame, ...]
    formats: tuple[Format, ...]
    fps: float
    folder: Path

    @abstractmethod
    def limits(self) -> tuple[Limits, ...] | None:
        """The range of each legend; None until they have been measured."""

    @abstractmethod
    def style(self) -> object:
        """All else that its pixels depend on, as a value with a stable `repr`."""

    @property
    def segment(self) -> Path:
        return self.receipt.with_suffix(".mp4")

    def file(self, frame: Frame, kind: Format) -> Path:
        return self.segment if kind == "mp4" else self.folder / f"{frame.position:06d}.{kind}"

    def outputs(self) -> dict[Path, str]:
        """Every file to be written, with the fingerprint of what it shows."""
        style = fingerprint(self.style(), self.limits())
        pictures = [fingerprint(style, frame.key, frame.stamp) for frame in self.frames]
        keys = {
            "npy": [frame.key for frame in self.frames],
            "png": pictures,
            "mp4": [fingerprint(pictures, self.fps)] * len(self.frames),
        }
        return {
            self.file(frame, kind): key
            for kind in self.formats
            for frame, key in zip(self.frames, keys[kind], strict=True)
        }

    def missing(self) -> dict[Path, str]:
        """Those of the outputs that are absent, damaged or out of date."""
        receipt = self.open_receipt()
        return {file: key for file, key in self.outputs().items() if not receipt.holds(file, key)}

    def frames_for(self, files: Container[Path]) -> list[Frame]:
        return [
            frame
            for frame in self.frames
            if any(self.file(frame, kind) in files for kind in self.formats)
        ]
