"""Which pools can take which tasks, given all that is known about their memory."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vizdask.clusters.hardware.memory import Estimate, Need, Peak
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.hardware.pools import (
    Pool,
    StageDemand,
    larger_pool,
    least_size,
    size_pool,
    stated_size,
)
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.units import format_memory
from vizdask.config.validation import STAGES, StageName
from vizdask.planning.history import History
from vizdask.planning.task import TaskKind


class ResourceClass(NamedTuple):
    """Tasks that the same workers can take."""

    stage: StageName
    beyond_bytes: int = 0  # they have outgrown this much
    avoid: str = ""  # a node on which they have failed
    is_urgent: bool = False  # they read steps that a solver may soon purge


@dataclass
class _Families:
    """Families with one estimate."""

    name: str
    unmeasured: set[str] = field(default_factory=set)
    peak: Peak | None = None


class Sizer:
    def __init__(
        self,
        source: CampaignFile,
        partitions: Sequence[Partition],
        kinds: Iterable[TaskKind],
        history: History,
    ) -> None:
        self.partitions = list(partitions)
        self._source, self._history = source, history
        self._kinds: dict[StageName, dict[Estimate, _Families]] = defaultdict(dict)
        self._options: dict[ResourceClass, tuple[Pool, ...]] = {}
        self._families: set[tuple[StageName, str]] = set()
        self.expect(kinds)

    @property
    def stages(self) -> list[StageName]:
        """Those that have tasks, the smallest first."""
        return [stage for stage in STAGES if self._kinds.get(stage)]

    def expect(self, kinds: Iterable[TaskKind]) -> None:
        for task in (task for task in kinds if (task.stage, task.family) not in self._families):
            self._families.add((task.stage, task.family))
            kind = self._kinds[task.stage].setdefault(task.estimate, _Families(task.phase))
            kind.unmeasured.add(task.family)
            self._options.clear()
            self.learn(task)

    def learn(self, task: TaskKind) -> None:
        """Takes in what the history now says about the task's family."""
        kind, usage = self._kinds[task.stage][task.estimate], self._history[task.family]
        if usage.peak_bytes:
            before = (bool(kind.unmeasured), kind.peak)
            kind.unmeasured.discard(task.family)
            if kind.peak is None or usage.peak_bytes > kind.peak.used_bytes:
                kind.peak = Peak(usage.peak_bytes, usage.threads)
            if before != (bool(kind.unmeasured), kind.peak):
                self._options.clear()

    def add(self, partition: Partition) -> None:
        """Raises if its profile is unsound, or if none of the campaign's stages fits its nodes."""
        if not any([self._pool(partition, ResourceClass(stage)) for stage in self._kinds]):  # noqa: C419
            raise partition.source.place().error("no task of this campaign fits its nodes.")
        self.partitions.append(partition)
        self._options.clear()

    def options(self, resources: ResourceClass) -> tuple[Pool, ...]:
        """The smallest pool that will do on each partition, in order of preference."""
        if resources not in self._options:
            pools = (self._pool(partition, resources) for partition in self.partitions)
            self._options[resources] = tuple(filter(None, pools))
        return self._options[resources]

    def planned(self) -> tuple[list[Pool], list[str]]:
        """The pools of the campaign's stages, and notes. Raises if a stage fits no node."""
        pools, notes = list[Pool](), list[str]()
        for stage in self.stages:
            found, demand = self.options(ResourceClass(stage)), self._demand(stage)
            too_small = [p for p in self.partitions if p not in [pool.partition for pool in found]]
            why = [
                f"a {stage} task of {format_memory(least_size(p, demand))} fits no node of "
                f"{p.name}, where {format_memory(p.node.usable_bytes)} are usable"
                for p in too_small
            ]
            if not found:
                in_profile = not demand.overrides and stated_size(too_small[0], demand)
                file = too_small[0].source if in_profile else self._source
                raise file.place("stages", stage, "memory").error(
                    f"{'; '.join(why)}. Set a smaller 'stages: {{{stage}: {{memory: …}}}}' in the "
                    "campaign, or choose a partition with more memory."
                )
            pools += found
            notes += [f"{line}, so that stage runs elsewhere." for line in why]
        return sorted(pools, key=lambda pool: self.partitions.index(pool.partition)), notes

    def is_stated(self, pool: Pool) -> bool:
        return stated_size(pool.partition, self._demand(pool.stage)) is not None

    def measured(self, stage: StageName) -> tuple[int, int, bool] | None:
        """The stage's peak, a size that holds it everywhere, and whether some is only estimated."""
        kinds = self._kinds[stage].values()
        if not (peak := max((kind.peak.used_bytes for kind in kinds if kind.peak), default=0)):
            return None
        # One that failed is taken to be like the others of its kind.
        needs = [
            Need(kind.name, estimate, kind.peak) for estimate, kind in self._kinds[stage].items()
        ]
        auto = StageDemand(stage, True, None, needs)
        pools = filter(None, (size_pool(partition, auto) for partition in self.partitions))
        size = max((pool.task_bytes for pool in pools), default=peak)
        return peak, size, any(kind.unmeasured for kind in kinds)

    def _pool(self, partition: Partition, resources: ResourceClass) -> Pool | None:
        demand = self._demand(resources.stage)
        pool = (
            size_pool(partition, demand) if demand.needs or stated_size(partition, demand) else None
        )
        if not resources.beyond_bytes or (
            pool and pool.barricade.limit_bytes > resources.beyond_bytes
        ):
            return pool
        return larger_pool(partition, resources.beyond_bytes)

    def _demand(self, stage: StageName) -> StageDemand:
        needs = []
        for estimate, kind in self._kinds.get(stage, {}).items():
            needs += [Need(kind.name, estimate)] if kind.unmeasured else []
            needs += [Need(kind.name, estimate, kind.peak)] if kind.peak else []
        size = self._source.campaign.stages.get(stage)
        if size is None or "memory" not in size.model_fields_set:
            return StageDemand(stage, needs=needs)
        return StageDemand(stage, True, size.memory, needs)
