"""Finding a quantity's extremes in each piece, and reading them back."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vizdask._util.arrayfile import ArrayWriter, CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask._util.caching import cached_method
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.extractors.level_cuts import extremes_of
from vizdask.fields.derived import needs_mesh
from vizdask.fields.sampling import MeshFields
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.piece import CellSelection
from vizdask.sources.model import Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.extraction.specs import Scan


def scan(work: Scan, context: Context) -> None:
    files = [CacheFile(path) for path in work.index]
    with remarks_to(context.warn), write_arrays(work.target) as file:
        found = dict[Step, dict[int, Array]]()
        for version in dict.fromkeys(work.meshes.values()):
            steps = [step for step, its_own in work.meshes.items() if its_own == version]
            try:
                mesh = MeshFields(work.fields, MeshIndex(files, version), steps[-1])
                for piece in work.group.pieces(len(mesh.index)):
                    context.progress(f"piece {piece + 1} of {len(mesh.index)}")
                    for step, ends in _scan_piece(work, mesh, piece, steps, file, context):
                        found.setdefault(step, {})[piece] = ends
            except InputError as error:  # compiling meets it again, and reports it
                file.meta["problems"][version] = str(error)
        for step, pieces in found.items():
            file.add(f"{step.name}/pieces", np.array(list(pieces)))
            file.add(f"{step.name}/extremes", np.array(list(pieces.values())))


def _scan_piece(
    work: Scan, mesh: MeshFields, piece: int, steps: list[Step], file: ArrayWriter, context: Context
) -> Iterator[tuple[Step, Array]]:
    association = work.fields.associations[work.quantity.fields[0]]
    whole, border = mesh.index.whole(piece, association), None
    images: list[CellSelection] = []
    if association == "cell" and any(map(needs_mesh, work.quantity.fields)) and len(mesh.index) > 1:
        own, *images = mesh.index.border_selections(piece)
        border = np.append(whole.rows_of(own), len(whole) + np.arange(sum(map(len, images))))
    at_step = mesh.expression(work.quantity, whole, *images)

    def look(step: Step) -> tuple[Array, Array | None] | InputError:
        try:
            values = at_step(step)
        except InputError as error:
            return error
        return extremes_of(values[: len(whole)]), None if border is None else values[border]

    for step, result in zip(steps, in_order(look, steps, context.slot.threads), strict=True):
        if isinstance(result, InputError):
            file.meta["problems"][step.name] = str(result)
            continue
        if result[1] is not None:
            file.add(f"{step.name}/{piece}", result[1])
        yield step, result[0]


class ScanFiles:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = [CacheFile(path) for path in paths]

    def extremes(self, piece: int, step: Step) -> Array | None:
        return self._of_step(step.name).get(piece)

    def border(self, piece: int, step: Step) -> Array | None:
        name = f"{step.name}/{piece}"
        return next((file[name] for file in self._files if name in file), None)

    @cached_method
    def _of_step(self, name: str) -> dict[int, Array]:
        files = (file for file in self._files if f"{name}/pieces" in file)
        pairs = (
            zip(f[f"{name}/pieces"].tolist(), f[f"{name}/extremes"], strict=True) for f in files
        )
        return {piece: ends for each in pairs for piece, ends in each}
