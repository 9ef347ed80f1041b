"""An output folder from Python: its files, and its shapes and values as arrays."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vizdask._util.files import read_json
from vizdask.clusters.gpus.pinning import pin_worker
from vizdask.clusters.worker.slot import Context, WorkerSlot
from vizdask.config.units import counted
from vizdask.errors import InputError
from vizdask.outputs.vtp import Exported, as_cells
from vizdask.planning.graph import Graph
from vizdask.planning.stored_series import SeriesRequest, StoredFrame, StoredSeries, stored_series
from vizdask.reporting.notebook import outputs_as_html
from vizdask.store.contents import Outputs, existing_outputs, read_contents
from vizdask.store.paths import OutputFolder
from vizdask.tasks.drawing.reduce import reduce
from vizdask.tasks.drawing.shape_frames import ShapeFrames
from vizdask.tasks.drawing.specs import Reduce

Location = Literal["points", "faces"]
Array = NDArray[Any]

_SAME_TIME = 1e-6  # even if it has been through single precision
_CORNERS = {"surface": 3, "lines": 2}


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """A shape and its values in one frame."""

    time: float
    points: Array  # (points, 3)
    faces: Array  # rows of `points`: 3 for a triangle, 2 for a line, 1 for a particle or voxel
    values: Array  # a row for each of its `location`; of a scalar, one-dimensional
    location: Location

    def __repr__(self) -> str:
        return f"<Snapshot at t = {self.time:g}: values {self.values.shape} on {self.location}>"


@dataclass(frozen=True, eq=False, repr=False)
class Extract:
    """A shape and its values in several frames. `extract[n]` is one of them.

    If the shape `is_fixed`, then `points` and `faces` are arrays, and the first axis of `values`
    is the frame. Otherwise all three are lists, with an array for each frame.
    """

    times: Array
    points: Array | list[Array]
    faces: Array | list[Array]
    values: Array | list[Array]
    location: Location

    @property
    def is_fixed(self) -> bool:
        return not isinstance(self.points, list)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, frame: int) -> Snapshot:
        points, faces = (e[frame] if isinstance(e, list) else e for e in (self.points, self.faces))
        return Snapshot(float(self.times[frame]), points, faces, self.values[frame], self.location)

    def __iter__(self) -> Iterator[Snapshot]:
        return (self[frame] for frame in range(len(self)))

    def __repr__(self) -> str:
        form = "a fixed" if self.is_fixed else "a changing"
        return f"<Extract: {counted(len(self), 'frame')} on the {self.location} of {form} shape>"


class Results:
    """What the latest run left in an output folder. It needs neither campaign nor case."""

    def __init__(self, output: Path) -> None:
        self.output, self._folder = output, OutputFolder(output)
        read_contents(self._folder)

    @property
    def outputs(self) -> Outputs:
        """The files that exist now, by case, view and variable."""
        return existing_outputs(self._folder, read_contents(self._folder))

    def times(
        self, view: str, variable: str, *, case: str | None = None, layer: int | None = None
    ) -> Array:
        """Of each frame that `extract` would give. It reads no values."""
        found, _ = self._plan(_request(view, variable, case, layer), self._folder)
        return np.array([frame.time for frame in found.frames])

    def snapshots(
        self,
        view: str,
        variable: str,
        *,
        case: str | None = None,
        layer: int | None = None,
        times: ArrayLike | slice | None = None,
        frames: ArrayLike | slice | None = None,
    ) -> Iterator[Snapshot]:
        """As `extract`, but with one frame in memory at a time."""
        with self._reading(_request(view, variable, case, layer)) as reading:
            yield from map(reading.snapshot, _chosen(reading.frames, times, frames))

    def extract(
        self,
        view: str,
        variable: str,
        *,
        case: str | None = None,
        layer: int | None = None,
        times: ArrayLike | slice | None = None,
        frames: ArrayLike | slice | None = None,
    ) -> Extract:
        """The shape of a view, and a variable's values on it. Raises `InputError`.

        `times` is a time, several, or `slice(first, last)`. `frames` then picks by position.
        """
        with self._reading(_request(view, variable, case, layer)) as reading:
            return reading.extract(_chosen(reading.frames, times, frames))

    def __repr__(self) -> str:
        return f"vizdask.load({str(self.output)!r})"

    def _repr_html_(self) -> str:
        return outputs_as_html(self._folder, self.outputs)

    def _plan(
        self, request: SeriesRequest, with_caches: OutputFolder
    ) -> tuple[StoredSeries, Graph]:
        graph = Graph(with_caches, False, None)
        return stored_series(self._folder, read_contents(self._folder), request, graph), graph

    @contextmanager
    def _reading(self, request: SeriesRequest) -> Iterator["_Reading"]:
        found, graph = self._plan(request, self._folder)
        record = read_json(self._folder.record)
        if isinstance(record, dict) and (state := record.get("state")) != "done":
            graph.warnings.append(f"The run's state is '{state}', so steps may be missing.")
        for warning in dict.fromkeys(graph.warnings):
            warnings.warn(warning, stacklevel=4)
        with tempfile.TemporaryDirectory(prefix="vizdask-") as scratch:
            if graph.tasks():  # statistics are taken elsewhere, since the folder may be another's
                found, graph = self._plan(request, OutputFolder(Path(scratch)))
            for task in graph.tasks():
                assert isinstance(task.work, Reduce)
                slot = WorkerSlot("base", 1, 0, pin_worker(0, []))
                reduce(task.work, Context(slot, lambda note: None))
            yield _Reading(found)


class _Reading:
    def __init__(self, found: StoredSeries) -> None:
        self._series, self.frames, self._components = found
        self._shape = ShapeFrames(self._series.cases[0], self._series.conditions, None)

    def snapshot(self, frame: StoredFrame) -> Snapshot:
        shape = self._shape.whole(frame.step, frame.plane)
        values = self._shape.values(self._series.scalar, frame.step, shape.values)
        values = values if len(values) else np.empty((0, self._components), np.float32)
        part = Exported(shape.polygons, values, shape.smooth, shape.is_surface)
        points, faces, values = as_cells(part)
        if not len(faces):
            faces = faces.reshape(0, _CORNERS.get(self._shape.spec.extractor.FORM, 1))
        values = values[:, 0] if values.shape[1] == 1 else values
        # Copies, since the caller may change them, and later frames read the same caches.
        location: Location = "points" if shape.smooth else "faces"
        return Snapshot(frame.time, points.copy(), faces.copy(), values.copy(), location)

    def extract(self, frames: Sequence[StoredFrame]) -> Extract:
        times, first = np.array([frame.time for frame in frames]), self.snapshot(frames[0])
        if not self._is_fixed(frames):
            every = [first, *map(self.snapshot, frames[1:])]
            points, faces = [each.points for each in every], [each.faces for each in every]
            return Extract(times, points, faces, [each.values for each in every], first.location)
        values = np.empty((len(frames), *first.values.shape), first.values.dtype)
        for number, frame in enumerate(frames):
            own = self.snapshot(frame).values if number else first.values
            values = values.astype(np.result_type(values, own), copy=False)
            values[number] = own
        return Extract(times, first.points, first.faces, values, first.location)

    def _is_fixed(self, chosen: Sequence[StoredFrame]) -> bool:
        """The ends of the series count too, so that one frame of it has the form of many."""
        spec, files = self._shape.spec, self._series.cases[0].extracts.geometries
        if spec.extractor.changes_with_time or spec.view.sweep or self._series.conditions:
            return False
        stored = {files[frame.step] for frame in (self.frames[0], *chosen, self.frames[-1])}
        return len({self._shape.stored.open_geometry(each).digest for each in stored}) == 1


def _request(view: object, variable: object, case: object, layer: int | None) -> SeriesRequest:
    """Names may be numbers, as they may in a campaign."""
    return SeriesRequest(str(view), str(variable), None if case is None else str(case), layer)


def _chosen(
    every: list[StoredFrame], times: ArrayLike | slice | None, frames: ArrayLike | slice | None
) -> list[StoredFrame]:
    known, places = np.array([frame.time for frame in every]), np.arange(len(every))
    span = f"It has {len(every):,} frames, from t = {known[0]:g} to {known[-1]:g}."
    try:
        if isinstance(times, slice):
            low, high = (-np.inf if times.start is None else times.start), times.stop
            high = np.inf if high is None else high
            is_inside = known >= low - _SAME_TIME * abs(low)
            places = places[is_inside & (known <= high + _SAME_TIME * abs(high))][:: times.step]
        elif times is not None:
            found = [_at(known, time, span) for time in np.asarray(times, float).ravel()]
            places = np.concatenate([places[:0], *found])
        if frames is not None:
            places = np.ravel(places[frames if isinstance(frames, slice) else np.asarray(frames)])
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"'times' or 'frames' cannot be used: {error}. {span}") from None
    if not len(places):
        raise InputError(f"'times' and 'frames' choose no frame. {span}")
    return [every[place] for place in places]


def _at(known: Array, time: float, span: str) -> Array:
    """Several for a sweep."""
    nearest = known[np.abs(known - time).argmin()]
    if not np.isclose(nearest, time, rtol=_SAME_TIME, atol=0):
        raise InputError(f"There is no frame at t = {time:g}; the nearest is {nearest:g}. {span}")
    return np.flatnonzero(known == nearest)
