"""Finding a quantity's extremes in each piece, and reading them back."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vizdask._util.arrayfile import CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.extractors.indexed_mesh import Extremes
from vizdask.extractors.level_cuts import extremes_of
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.piece import CellSelection
from vizdask.sources.model import Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.extraction.specs import Scan


def scan(work: Scan, context: Context) -> None:
    files, fields = [CacheFile(path) for path in work.index], work.fields
    association = fields.associations[work.quantity.fields[0]]
    with remarks_to(context.warn), write_arrays(work.target) as file:
        problems, found = file.meta["problems"], dict[Step, dict[int, Array]]()

        def extremes(selection: CellSelection, step: Step) -> None:
            try:
                values = fields.evaluate(work.quantity, step, selection)
                found.setdefault(step, {})[selection.piece] = extremes_of(values)
            except InputError as error:  # compiling meets it again, and reports it
                problems[step.name] = str(error)

        for version in dict.fromkeys(work.meshes.values()):
            steps = [step for step, its_own in work.meshes.items() if its_own == version]
            try:
                index = MeshIndex(files, version)
            except InputError as error:
                problems[version] = str(error)
                continue
            for piece in work.group.pieces(len(index)):
                context.progress(f"piece {piece + 1} of {len(index)}")
                of_piece = functools.partial(extremes, index.whole(piece, association))
                list(in_order(of_piece, steps, context.slot.threads))
        for step, pieces in found.items():
            file.add(f"{step.name}/pieces", np.array(list(pieces)))
            file.add(f"{step.name}/extremes", np.array(list(pieces.values())))


def scanned(paths: Sequence[Path]) -> Extremes:
    files = [CacheFile(path) for path in paths]

    @functools.cache
    def of_step(name: str) -> dict[int, Array]:
        return {
            piece: ends
            for file in files
            if f"{name}/pieces" in file
            for piece, ends in zip(
                file[f"{name}/pieces"].tolist(), file[f"{name}/extremes"], strict=True
            )
        }

    return lambda piece, step: of_step(step.name).get(piece)
