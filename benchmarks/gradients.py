"""Our Q and vorticity against those that OpenFOAM wrote, in every cell of a case's last step.

python -m benchmarks.gradients CASE...     # they need U, Q and vorticity
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.sides import WORK
from vizdask._util.arrayfile import ArrayFile
from vizdask.clusters.gpus.pinning import pin_worker
from vizdask.clusters.worker.slot import Context, WorkerSlot
from vizdask.fields.derived import gradient_name
from vizdask.fields.formula import Expression
from vizdask.fields.reading import FieldReader
from vizdask.fields.sampling import MeshFields
from vizdask.mesh.index import MeshIndex
from vizdask.sources import open_case
from vizdask.tasks.extraction.index_mesh import index_mesh
from vizdask.tasks.extraction.specs import Group, IndexMesh

FORMULAS = {"Q": "qcriterion(U)", "vorticity": "curl(U)"}


def cell_values(path):
    """A function from a formula to its values in all cells."""
    source, target = open_case(path, ()), WORK / "gradients.index"
    step, context = source.steps()[-1], Context(WorkerSlot("base", 1, 0, pin_worker(0, [])), id)
    index_mesh(IndexMesh(target, Group(0, 1), source, {"mesh": step}), context)
    associations = dict.fromkeys(["U", *FORMULAS, gradient_name(("field", "U"))], "cell")
    index = MeshIndex([ArrayFile(target)], "mesh")
    fields = MeshFields(FieldReader(source, associations, {}), index, step)

    def values(text):
        formula = Expression.parse(text, Expression.of_field)
        pieces = (index.whole(piece, "cell") for piece in range(len(index)))
        return np.concatenate([fields.expression(formula, p)(step)[: len(p.cells)] for p in pieces])

    return values


def main():
    WORK.mkdir(exist_ok=True)
    print("| Case | Field | Median | 90% of cells | 99% |\n|---|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        values = cell_values(path.resolve())
        size = np.linalg.norm(values("grad(U)"), axis=1)
        for name, text in FORMULAS.items():
            ours, theirs = values(text), values(name)
            scale = size**2 / 2 if name == "Q" else size * np.sqrt(2)  # the most that it can be
            errors = np.linalg.norm(ours - theirs, axis=1) / scale
            shares = " | ".join(f"{e:.2%}" for e in np.percentile(errors, [50, 90, 99]))
            print(f"| {path.name} | {name} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
