"""Sizing a stage on a partition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from vizdask.clusters.hardware.barricade import Barricade, divide, pin, workers_that_fit
from vizdask.clusters.hardware.memory import Need
from vizdask.clusters.hardware.partition import Partition
from vizdask.config.profiles.profile import StageShape
from vizdask.config.units import GB
from vizdask.config.validation import StageName


@dataclass(frozen=True)
class Pool:
    """One stage on one partition, at one size."""

    partition: Partition
    stage: StageName
    barricade: Barricade
    task_bytes: int
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def name(self) -> str:
        return f"{self.partition.name}-{self.stage}-x{self.barricade.workers}"

    @property
    def resources(self) -> dict[str, float]:
        """What each worker carries."""
        size = round(self.task_bytes / GB, 3)
        memory = {"MEM": int(size) if size.is_integer() else size}
        return {**memory, "GPU": 1} if self.barricade.node.gpus else memory

    def carries(self, asked: Mapping[str, float]) -> bool:
        carried = self.resources
        return all(carried.get(name, 0) >= amount for name, amount in asked.items())


@dataclass(frozen=True)
class StageDemand:
    """A campaign's side of the sizing."""

    stage: StageName
    overrides: bool = False  # whether `memory` replaces the profile's
    memory: int | None = None  # None is auto
    needs: Sequence[Need] = ()


def stated_size(partition: Partition, demand: StageDemand) -> int | None:
    """None if it is left to the model."""
    shape = partition.profile.stages.get(demand.stage, StageShape())
    return demand.memory if demand.overrides else shape.memory


def size_pool(partition: Partition, demand: StageDemand) -> Pool | None:
    """None if not even one task fits a node."""
    shape = partition.profile.stages.get(demand.stage, StageShape())
    size, notes = stated_size(partition, demand), list[str]()
    cores, threads = shape.cores, shape.threads
    if size != shape.memory and (cores or threads):
        notes.append("the profile's pin is dropped, since the campaign sets another memory size.")
        cores = threads = None
    if size is None:
        size, why = _modelled_size(partition, demand.needs, threads)
        notes.append(f"memory is auto. {why}")
    workers = workers_that_fit(partition.node, size)
    if not workers:
        return None
    barricade = divide(partition.node, workers)
    if cores:
        try:
            barricade = pin(partition.node, size, cores)
        except ValueError as error:
            if not partition.capped and shape.memory is not None:
                place = partition.source.place("stages", demand.stage, "cores")
                fix = f"Use {barricade.cpus_per_worker}, or leave 'cores' out."
                raise place.error(f"{error}. {fix}") from None
            notes.append(f"the profile's pin is dropped: {error}.")
            threads = None
    if threads:
        barricade = replace(barricade, threads=min(threads, barricade.cpus_per_worker))
    prefix = f"{partition.name} {demand.stage}"
    return Pool(partition, demand.stage, barricade, size, tuple(f"{prefix}: {n}" for n in notes))


def least_size(partition: Partition, demand: StageDemand) -> int:
    return stated_size(partition, demand) or max(need.total(1) for need in demand.needs)


def larger_pool(partition: Partition, beyond_bytes: int, growth: int = 2) -> Pool | None:
    """For a task that outgrew this much: about `growth` times the share, up to a whole node."""
    workers = workers_that_fit(partition.node, growth * beyond_bytes)
    barricade = divide(partition.node, max(workers, 1))
    if barricade.limit_bytes <= beyond_bytes:
        return None
    return Pool(partition, "heavy", barricade, barricade.limit_bytes)


def _modelled_size(
    partition: Partition, needs: Sequence[Need], pinned_threads: int | None
) -> tuple[int, str]:
    """Fewer workers have more threads each, and so need more: take the most workers that fit."""
    node = partition.node
    size, why = 0, ""
    for workers in range(node.cores, 0, -1):
        threads = pinned_threads or node.cores // workers
        largest = max(needs, key=lambda need: need.total(threads))
        size, why = largest.total(threads), f"The largest task is {largest.explain(threads)}."
        if workers_that_fit(node, size) >= workers:
            return size, why
    # What has been seen to fit a node is not refused for the sake of its headroom.
    whole = divide(node, 1).limit_bytes
    least = max(need.peak.used_bytes if need.peak else need.total(threads) for need in needs)
    return whole if least <= whole else size, why
