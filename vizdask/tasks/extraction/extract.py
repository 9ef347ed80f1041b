"""Reading a field once, and keeping its values in the cells that the shapes' stencils take."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache, in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError, StepGoneError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.extractors.value_files import add_values
from vizdask.fields.derived import short_name
from vizdask.fields.reading import AtStep
from vizdask.fields.sampling import MeshFields
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.piece import CellSelection, Crossings, merge_selections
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
    reading = _FieldPass(work, context)
    with remarks_to(context.warn), ExitStack() as stack:
        files = {target: stack.enter_context(write_arrays(target)) for target in work.targets}
        for file in files.values():
            file.meta.update(entries={}, signatures={}, gone=[])
        for pieces in reading.passes():
            found = in_order(functools.partial(reading.take, pieces), steps, context.slot.threads)
            for number, (step, taken_by_target) in enumerate(zip(steps, found, strict=True)):
                for target, values in taken_by_target.items():
                    _save(files[target], step.name, str(number), values)
                    if work.is_only_kept and isinstance(values, InputError):
                        context.warn(f"A field that is kept lacks t = {step.name}: {values}")


def _save(file: ArrayWriter, step: str, prefix: str, values: _Values | InputError) -> None:
    if isinstance(values, InputError):
        file.meta["entries"].pop(step, None)
        file.meta["problems"].setdefault(step, str(values))
        file.meta["gone"] += [step] * isinstance(values, StepGoneError)
    elif step not in file.meta["problems"]:
        file.meta["entries"][step], file.meta["signatures"][step] = prefix, values.signature
        for layer, parts in values.layers.items():
            add_values(file, prefix, layer, parts)


class _FieldPass:
    def __init__(self, work: Extract, context: Context) -> None:
        self._work, self._context = work, context
        self._association = work.fields.associations[work.field]
        self._open, self._index = functools.cache(ArrayFile), list(map(CacheFile, work.index))
        self._geometries = SharedCache[tuple[StoredGeometry, str]](
            sum(map(len, work.targets.values()))
        )
        self._reads = SharedCache[list[tuple[AtStep, list[_Share]]]](1)
        self._meshes = SharedCache[MeshFields](1)

    def passes(self) -> list[range | None]:
        """The pieces that go through all the steps together: one at a time, if they are loaded."""
        pieces = set[int]()
        for target, own in self._work.targets.items() if self._index else ():
            for step in own:
                with suppress(InputError):
                    geometry, _ = self._geometry(target, step)
                    group = self._work.group.pieces(geometry.piece_count)
                    pieces.update(p for p in geometry.selected(self._association) if p in group)
        return [range(piece, piece + 1) for piece in sorted(pieces)] or [None]

    def take(self, pieces: range | None, step: Step) -> Mapping[Path, _Values | InputError]:
        """Solvers write in place and purge as they go, so the files are looked at twice."""
        fields, field = self._work.fields, self._work.field
        before, found = fields.written(field, step), self._take(pieces, step)
        if (after := fields.written(field, step)) and after != before:
            before, found = after, self._take(pieces, step)
            if (after := fields.written(field, step)) not in (before, 0):
                error = InputError(f"t = {step.name} changed while it was being read. Run again.")
                return dict.fromkeys(found, error)
        if after == 0:
            gone = StepGoneError(f"t = {step.name} was removed before it could be read.")
            return {
                t: gone if isinstance(v, InputError) or not before else v for t, v in found.items()
            }
        return found

    def _take(self, pieces: range | None, step: Step) -> Mapping[Path, _Values | InputError]:
        work, geometries = self._work, dict[Path, StoredGeometry]()
        values, errors = dict[Path, _Values](), dict[Path, InputError]()
        for target in (target for target, steps in work.targets.items() if step in steps):
            try:  # a shape that could not be made must not hold up the others
                geometry, signature = self._geometry(target, step)
                work.fields.check_mesh((work.field,), geometry.mesh)
                geometries[target], values[target] = geometry, _Values(signature, defaultdict(list))
            except InputError as error:
                errors[target] = error
        key = pieces, *((target, geometry.digest) for target, geometry in geometries.items())
        try:
            reads = self._reads.get(key, lambda: self._merged_reads(geometries, pieces, step))
        except InputError as error:
            return dict.fromkeys(values, error) | errors
        for at_step, shares in reads:
            self._context.progress(f"{short_name(work.field)} at t = {step.name}")
            try:
                read = at_step(step)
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

    def _prepare(
        self, selections: list[CellSelection], target: Path, mesh: str, step: Step
    ) -> AtStep:
        work, version = self._work, self._work.targets[target][step].name.partition("|")[0]
        if not self._index:
            return work.fields.at(work.field, selections)
        fields = self._meshes.get(
            mesh, lambda: MeshFields(work.fields, MeshIndex(self._index, version), step)
        )
        return fields.field(work.field, *selections)

    def _merged_reads(
        self, geometries: Mapping[Path, StoredGeometry], only: range | None, step: Step
    ) -> list[tuple[AtStep, list[_Share]]]:
        """One for each piece, in the order in which the values are stored."""
        wanted = defaultdict[int, list[tuple[Path, int, CellSelection, int]]](list)
        for target, geometry in geometries.items():
            pieces = self._work.group.pieces(geometry.piece_count)
            pieces = pieces if only is None else only if only[0] in pieces else range(0)
            for layer in geometry.layers:
                for selection, skip in geometry.layer(layer).selections(self._association, pieces):
                    wanted[selection.piece].append((target, layer, selection, skip))
        reads = []
        for piece in sorted(wanted):
            if len(users := wanted.pop(piece)) == 1:
                ((target, layer, merged, skip),) = users
                selections, shares = [merged], [_Share(target, layer, slice(skip, None))]
            else:
                selections, rows = _merged_images([selection for _, _, selection, _ in users])
                pairs = zip(users, rows, strict=True)
                shares = [_Share(*user[:2], own[user[3] :].astype(np.int32)) for user, own in pairs]
            target = shares[0].target
            reads.append((self._prepare(selections, target, geometries[target].mesh, step), shares))
        return reads


def _merged_images(selections: list[CellSelection]) -> tuple[list[CellSelection], list[Array]]:
    """One for each image of a piece, and each selection's rows among all their values."""
    numbers = defaultdict[Crossings, list[int]](list)
    for number, selection in enumerate(selections):
        numbers[selection.crossings].append(number)
    images, rows = list[CellSelection](), dict[int, Array]()
    for own in numbers.values():
        merged, found = merge_selections([selections[number] for number in own])
        start = sum(map(len, images))
        rows |= {number: each + start for number, each in zip(own, found, strict=True)}
        images.append(merged)
    return images, [rows[number] for number in range(len(selections))]
