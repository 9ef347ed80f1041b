"""Reading a field once, and keeping its values in the cells that the shapes' stencils take."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, write_arrays
from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache, in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError, StepGoneError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.piece import CellSelection, merge_selections
from vizdask.sources.model import Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.extraction.specs import Extract


class _Values(NamedTuple):
    signature: str
    layers: Mapping[int, list[Array]]


class _Share(NamedTuple):
    """What one layer of one shape takes of a piece's values."""

    target: Path
    layer: int
    rows: Array | slice


def extract(work: Extract, context: Context) -> None:
    steps = sorted({s for steps in work.targets.values() for s in steps}, key=lambda s: s.time)
    sampler = _Sampler(work, context)
    with remarks_to(context.warn), ExitStack() as stack:
        files = {target: stack.enter_context(write_arrays(target)) for target in work.targets}
        for file in files.values():
            file.meta.update(entries={}, signatures={}, gone=[])
        found = in_order(sampler.sample, steps, context.slot.threads)
        for number, (step, samples) in enumerate(zip(steps, found, strict=True)):
            for target, values in samples.items():
                _save(files[target], step.name, str(number), values)
                if work.is_only_kept and isinstance(values, InputError):
                    context.warn(f"{work.field} is not kept at t = {step.name}: {values}")


def _save(file: ArrayWriter, step: str, prefix: str, values: _Values | InputError) -> None:
    if isinstance(values, InputError):
        file.meta["problems"][step] = str(values)
        file.meta["gone"] += [step] * isinstance(values, StepGoneError)
        return
    file.meta["entries"][step], file.meta["signatures"][step] = prefix, values.signature
    for layer, parts in values.layers.items():
        file.add(f"{prefix}/{layer}", parts[0] if len(parts) == 1 else np.concatenate(parts))


class _Sampler:
    def __init__(self, work: Extract, context: Context) -> None:
        self._work, self._context = work, context
        self._association = work.fields.associations[work.field]
        self._open = functools.cache(ArrayFile)
        self._geometries = SharedCache[tuple[StoredGeometry, str]](2 * len(work.targets))
        self._reads = SharedCache[list[tuple[CellSelection, list[_Share]]]](1)

    def sample(self, step: Step) -> Mapping[Path, _Values | InputError]:
        """Solvers write in place and purge as they go, so the files are looked at twice."""
        fields, field = self._work.fields, self._work.field
        before, found = fields.written(field, step), self._sample(step)
        if (after := fields.written(field, step)) and after != before:
            before, found = after, self._sample(step)
            if (after := fields.written(field, step)) not in (before, 0):
                error = InputError(f"{field} at t = {step.name} changed while it was being read.")
                return dict.fromkeys(found, error)
        if after == 0:
            gone = StepGoneError(f"t = {step.name} was removed before it could be read.")
            return {
                t: gone if isinstance(v, InputError) or not before else v for t, v in found.items()
            }
        return found

    def _sample(self, step: Step) -> Mapping[Path, _Values | InputError]:
        work, geometries = self._work, dict[Path, StoredGeometry]()
        values, errors = dict[Path, _Values](), dict[Path, InputError]()
        for target in (target for target, steps in work.targets.items() if step in steps):
            try:  # a shape that could not be made must not hold up the others
                geometry, signature = self._geometry(target, step)
                work.fields.check_mesh((work.field,), geometry.mesh)
                geometries[target], values[target] = geometry, _Values(signature, defaultdict(list))
            except InputError as error:
                errors[target] = error
        key = tuple((target, geometry.digest) for target, geometry in geometries.items())
        for selection, shares in self._reads.get(key, lambda: self._merged_reads(geometries)):
            self._context.progress(f"{work.field} at t = {step.name}")
            try:
                read = work.fields.read(work.field, step, selection)
            except InputError as error:
                errors = {share.target: error for share in shares} | errors
                continue
            for target, layer, rows in shares:
                taken = read[rows] if isinstance(rows, slice) else read.take(rows, axis=0)
                values[target].layers[layer].append(taken)
        return {**values, **errors}

    def _geometry(self, target: Path, step: Step) -> tuple[StoredGeometry, str]:
        def load() -> tuple[StoredGeometry, str]:
            geometry = StoredGeometry([self._open(path) for path in files.paths], files.name)
            return geometry, geometry.signature(self._association)

        return self._geometries.get(files := self._work.targets[target][step], load)

    def _merged_reads(
        self, geometries: Mapping[Path, StoredGeometry]
    ) -> list[tuple[CellSelection, list[_Share]]]:
        """One for each piece, in the order in which the values are stored."""
        wanted = defaultdict[int, list[tuple[Path, int, CellSelection, int]]](list)
        for target, geometry in geometries.items():
            pieces = self._work.group.pieces(geometry.piece_count)
            for layer in geometry.layers:
                for selection, skip in geometry.layer(layer).selections(self._association, pieces):
                    wanted[selection.piece].append((target, layer, selection, skip))
        reads = []
        for piece in sorted(wanted):
            if len(users := wanted.pop(piece)) == 1:
                ((target, layer, merged, skip),) = users
                shares = [_Share(target, layer, slice(skip, None))]
            else:
                merged, rows = merge_selections([selection for _, _, selection, _ in users])
                pairs = zip(users, rows, strict=True)
                shares = [_Share(*user[:2], own[user[3] :].astype(np.int32)) for user, own in pairs]
            reads.append((merged, shares))
        return reads
