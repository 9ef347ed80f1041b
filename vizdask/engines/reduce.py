"""Taking a statistic over time, from samples that have been extracted."""

from collections.abc import Iterator

from vizdask.arrayfile import write_arrays
from vizdask.arrays import Array
from vizdask.clusters.seat import Context
from vizdask.engines.samples import ALL_STEPS, Samples
from vizdask.engines.specs import Reduce
from vizdask.errors import InputError
from vizdask.render.statistics import reduce_steps


def reduce(work: Reduce, context: Context) -> None:
    def steps() -> Iterator[Array]:
        for sampled, names in work.runs:
            samples = Samples(sampled)
            for name in names:
                context.progress(f"t = {name}")
                yield work.statistic.of.evaluate(samples.at(name))

    with write_arrays(work.target) as file:
        try:
            file.add(ALL_STEPS, reduce_steps(work.statistic.reduction, steps()))
        except InputError as error:  # a statistic of only the sound steps would be another one
            file.meta["problems"] = {ALL_STEPS: str(error)}
