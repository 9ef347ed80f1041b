"""Taking a statistic over time, from values that have been extracted."""

from collections.abc import Iterator

import numpy as np

from vizdask._util.arrayfile import write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.fields.statistics import reduce_steps
from vizdask.tasks.drawing.specs import Reduce
from vizdask.tasks.drawing.stored_values import Rows, StoredValues, check_statistic


def reduce(work: Reduce, context: Context) -> None:
    stored, names = StoredValues(work.extracts), list(work.extracts.geometries)

    def steps(rows: Rows) -> Iterator[tuple[Array, float]]:
        for name, weight in zip(names, work.weights, strict=True):
            context.progress(f"t = {name}")
            check_statistic(file.meta, stored.geometry(name), name)
            yield stored.everywhere(work.statistic.of, name, rows), weight

    with write_arrays(work.target) as file:
        try:
            geometry = stored.geometry(names[0])
            file.meta.update(geometry=geometry.digest, mesh=geometry.mesh, rows=geometry.rows)
            for layer in geometry.layers:
                rows = Rows(geometry, layer, np.arange(geometry.layer(layer).row_count))
                file.add(str(layer), reduce_steps(work.statistic.reduction, steps(rows)))
        except InputError as error:  # a statistic of only the sound steps would be another one
            file.meta["problems"]["all"] = str(error)
