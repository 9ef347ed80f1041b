"""What each kind of plot takes its numbers from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from vizdask._util.arrays import Array
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.config.campaign.view import View
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.tasks.drawing.composition import ValueMap
from vizdask.tasks.drawing.shape_frames import ShapeFrames
from vizdask.tasks.drawing.specs import Series

Found = TypeVar("Found")


@dataclass(frozen=True)
class Sampler:
    """One variable on one geometry."""

    view: View
    shape: ShapeFrames
    series: Series
    is_vector: bool
    geometry: StoredGeometry
    steps: Sequence[str]  # that have this geometry
    context: Context

    def values(self, step: str, rows: ValueMap) -> Array:
        return self.shape.values(self.series.scalar, step, rows)

    def each_step(self, take: Callable[[str], Found]) -> Iterator[Found]:
        def at(step: str) -> Found:
            self.context.progress(f"t = {step}")
            return take(step)

        return in_order(at, self.steps, self.context.slot.threads)

    def fault(self, cause: str) -> str:
        return f"{self.shape.spec.place}: {cause}"
