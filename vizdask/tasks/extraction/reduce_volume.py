"""Taking a statistic over time in every cell, one piece after another."""

from collections.abc import Iterator

import numpy as np

from vizdask._util.arrayfile import CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.fields.reading import ONE_MESH, statistic_prefix
from vizdask.fields.sampling import MeshFields
from vizdask.fields.statistics import reduce_steps
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.piece import CellSelection
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.extraction.specs import ReduceVolume


def reduce_volume(work: ReduceVolume, context: Context) -> None:
    fields, value = work.fields, work.statistic.of

    def steps(selections: list[CellSelection]) -> Iterator[tuple[Array, float]]:
        at_step = MeshFields(fields, index, next(iter(work.meshes))).expression(value, *selections)
        for step, weight in zip(work.meshes, work.weights, strict=True):
            context.progress(f"t = {step.name}")
            yield at_step(step), weight

    with remarks_to(context.warn), write_arrays(work.target) as file:
        try:
            index = MeshIndex(list(map(CacheFile, work.index)), next(iter(work.meshes.values())))
            file.meta["mesh"] = index.digest
            fields.check_mesh(value.fields, index.digest)
            for piece in work.group.pieces(len(index)):
                _check_one_mesh(work, piece, len(index))
                association = fields.associations[value.fields[0]]
                selections = [index.whole(piece, association)]
                selections += index.images(piece) if association == "cell" else []
                values = reduce_steps(work.statistic.reduction, steps(selections))
                parts = np.split(
                    values, np.cumsum([len(each) for each in selections[:-1]], dtype=int)
                )
                for selection, part in zip(selections, parts, strict=True):
                    prefix = statistic_prefix(selection)
                    file.add(f"{prefix}/values", part)
                    file.add(f"{prefix}/cells", selection.cells)
                    file.add(f"{prefix}/faces", selection.faces)
        except InputError as error:  # a statistic of only the sound steps would be another one
            file.meta["problems"]["all"] = str(error)


def _check_one_mesh(work: ReduceVolume, piece: int, count: int) -> None:
    steps = {version: step for step, version in reversed(list(work.meshes.items()))}
    first, *others = sorted(steps.values(), key=lambda step: step.time)
    digest = work.fields.reader(first).mesh_digest(piece) if others else None
    for step in others:
        reader = work.fields.reader(step)
        if reader.piece_count != count or reader.mesh_digest(piece) != digest:
            raise InputError(ONE_MESH.format(f" at t = {step.name}"))
