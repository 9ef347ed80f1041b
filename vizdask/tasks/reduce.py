"""Taking a statistic over time, from samples that have been extracted."""

from collections.abc import Iterator

from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.fields.statistics import reduce_steps
from vizdask.tasks.frames.samples import ALL_STEPS, Samples, geometry_at
from vizdask.tasks.specs import Reduce


def reduce(work: Reduce, context: Context) -> None:
    geometries: set[str] = set()

    def steps() -> Iterator[Array]:
        for sampled, names in work.runs:
            samples, geometry = Samples(sampled), ArrayFile(sampled.geometry)
            for name in names:
                context.progress(f"t = {name}")
                geometries.add(geometry_at(geometry, name).name)
                if len(geometries) > 1:
                    raise InputError(
                        f"a statistic needs one mesh, but the mesh changes at t = {name}. Narrow "
                        "'times' to steps that share theirs."
                    )
                yield work.statistic.of.evaluate(samples.at(name))

    with write_arrays(work.target) as file:
        try:
            file.add(ALL_STEPS, reduce_steps(work.statistic.reduction, steps(), work.weights))
            file.meta["geometries"] = {ALL_STEPS: geometries.pop()}
        except InputError as error:  # a statistic of only the sound steps would be another one
            file.meta["problems"] = {ALL_STEPS: str(error)}
