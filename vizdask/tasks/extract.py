"""Reading a field once, and keeping only the values that the views see."""

import functools
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from vizdask._util.arrayfile import ArrayFile, read_meta, write_arrays
from vizdask._util.arrays import Array
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.mesh.piece import CellSelection, merge_selections
from vizdask.mesh.stencil import Stencil
from vizdask.sources.model import Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.frames.samples import geometry_at
from vizdask.tasks.specs import Extract
from vizdask.tasks.work import is_complete

Sample = Array | InputError | None  # None if the view sees nothing


def extract(work: Extract, context: Context) -> None:
    # A view that failed to compile must not hold up the others.
    views = {
        target: ArrayFile(geometry)
        for geometry, target in work.targets.items()
        if read_meta(geometry) and not is_complete(target)
    }
    lock = threading.Lock()

    @functools.lru_cache(maxsize=2)
    def reader_for(geometries: tuple[Path | None, ...]) -> _Reader:
        return _Reader(work, geometries, context)

    def sample(step: Step) -> list[Sample]:
        found = [_geometry(view, step) for view in views.values()]
        with lock:
            reader = reader_for(tuple(None if isinstance(f, InputError) else f for f in found))
        samples = zip(found, reader.sample(step), strict=True)
        return [error if isinstance(error, InputError) else values for error, values in samples]

    with ExitStack() as stack:
        stack.enter_context(remarks_to(context.warn))
        files = [stack.enter_context(write_arrays(target)) for target in views]
        results = in_order(sample, work.steps, context.slot.threads)
        for step, samples in zip(work.steps, results, strict=True):
            for file, values in zip(files, samples, strict=True):
                if isinstance(values, InputError):
                    file.meta.setdefault("problems", {})[step.name] = str(values)
                elif values is not None:
                    file.add(step.name, values)


def _geometry(view: ArrayFile, step: Step) -> Path | InputError:
    try:
        return geometry_at(view, step.name)
    except InputError as error:
        return error


class _Reader:
    """Reads each piece once for several views of one mesh."""

    def __init__(self, work: Extract, geometries: Sequence[Path | None], context: Context) -> None:
        self._work, self._context = work, context
        files = (ArrayFile(path) if path else None for path in geometries)
        self._stencils = [
            Stencil.load(file, work.association) if file and work.association in file.meta else None
            for file in files
        ]
        wanted: dict[int, list[tuple[int, CellSelection]]] = defaultdict(list)
        for view, stencil in enumerate(self._stencils):
            for selection in stencil.selections if stencil else ():
                wanted[selection.piece].append((view, selection))
        self._reads = []
        for piece in sorted(wanted):
            views, selections = zip(*wanted[piece], strict=True)
            merged, rows = (
                merge_selections(selections) if len(selections) > 1 else (selections[0], [None])
            )
            self._reads.append((merged, list(zip(views, rows, strict=True))))

    def sample(self, step: Step) -> list[Sample]:
        case, field = self._work.case.at(step), self._work.field
        probed: list[list[Array]] = [[] for _ in self._stencils]
        errors: dict[int, InputError] = {}
        for selection, readers in self._reads:
            self._context.progress(f"{field} at t = {step.name}")
            try:
                if self._work.association == "point":
                    values = case.read_points(field, step, selection.piece, selection.cells)
                else:
                    values = case.read(field, step, selection)
            except InputError as error:
                errors.update((view, error) for view, _ in readers)
                continue
            for view, rows in readers:
                probed[view].append(values if rows is None else values.take(rows, axis=0))
        return [
            errors.get(view) or (stencil.apply(probed[view]) if stencil else None)
            for view, stencil in enumerate(self._stencils)
        ]
