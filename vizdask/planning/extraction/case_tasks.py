"""The caches that reading one case needs: its meshes' indexes, scans and volume statistics."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.campaign import times
from vizdask.config.validation import StageName
from vizdask.fields.derived import needs_mesh, with_inputs
from vizdask.fields.evaluation import location_of
from vizdask.fields.formula import Expression
from vizdask.fields.reading import FieldReader
from vizdask.planning import estimates
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.task import TaskKind
from vizdask.sources.model import Step
from vizdask.tasks.extraction.specs import Group, IndexMesh, ReduceVolume, Scan
from vizdask.tasks.work import Cached

# Work on meshes takes about a second for a million cells of 125 bytes, and a field is far quicker.
CELLS_PER_MESH_GROUP, CELLS_PER_FIELD_GROUP = 8_000_000, 32_000_000

# Raise this when a cache's layout or content changes.
_CACHE_VERSION = 4


class GroupFiles(NamedTuple):
    paths: tuple[Path, ...] = ()
    after: tuple[str, ...] = ()


def groups_of(index: SourceIndex, cells_per_group: int) -> list[Group]:
    count = index.group_count(cells_per_group)
    return [Group(number, count) for number in range(count)]


def _needs_mesh(quantity: Expression) -> bool:
    return any(map(needs_mesh, quantity.fields))


class CaseTasks:
    def __init__(self, graph: Graph, index: SourceIndex, stage: StageName) -> None:
        assert index.source
        self._graph, self._index, self._source, self._stage = graph, index, index.source, stage
        self._sizes = sizes = estimates.Sizes(*index.cell_counts)
        self._indexing = self._kind("index", "index mesh", estimates.for_index(sizes))
        self._reducing = {
            name: self._kind(
                "reduce_volume",
                taken.statistic.reduction,
                estimates.for_scan(sizes, derived=_needs_mesh(taken.statistic.of)),
            )
            for name, taken in index.statistics.items()
        }

    def _kind(self, phase: str, label: str, estimate: Estimate) -> TaskKind:
        return self._graph.kind(phase, label, self._stage, estimate, self._index.id)

    def mesh_index(self, steps: Iterable[Step]) -> GroupFiles:
        meshes = {self._index.mesh_version(step.name): step for step in steps}

        def recipe(group: Group, target: Path) -> Recipe:
            return Recipe(IndexMesh(target, group, self._source, meshes))

        return self._of_groups(self._indexing, CELLS_PER_MESH_GROUP, sorted(meshes), recipe)

    def reader(self, fields: Collection[str]) -> tuple[FieldReader, tuple[str, ...]]:
        """And the tasks that must succeed first."""
        fields = with_inputs(fields)
        taken = {
            field: self._statistic(field) for field in fields if field in self._index.statistics
        }
        associations = {field: self._index.association(field) for field in fields}
        reader = FieldReader(self._source, associations, {f: t.paths for f, t in taken.items()})
        return reader, tuple(task for files in taken.values() for task in files.after)

    def scanning(self, quantity: Expression | None) -> TaskKind | None:
        """None where it would spare little, or a piece alone cannot tell."""
        if (
            not quantity
            or self._index.group_count(1 if _needs_mesh(quantity) else CELLS_PER_MESH_GROUP) == 1
        ):
            return None
        if (
            location_of(quantity, {f: self._index.association(f) for f in quantity.fields})
            == "shape"
        ):
            return None
        return self._kind(
            "scan", "scan", estimates.for_scan(self._sizes, derived=_needs_mesh(quantity))
        )

    def scans(self, quantity: Expression | None, steps: Collection[Step]) -> GroupFiles:
        if not (quantity and (kind := self.scanning(quantity))):
            return GroupFiles()

        def recipe(group: Group, target: Path) -> Recipe:
            (reader, after), index = self.reader(quantity.fields), self.mesh_index(steps)
            work = Scan(target, group, reader, index.paths, quantity, self._meshes(steps))
            return Recipe(work, (*after, *index.after))

        names = tuple(step.name for step in steps)
        key = quantity, [self._index.versions(field, names) for field in quantity.fields]
        cells = CELLS_PER_MESH_GROUP if _needs_mesh(quantity) else CELLS_PER_FIELD_GROUP
        return self._of_groups(kind, cells, key, recipe)

    def _statistic(self, field: str) -> GroupFiles:
        taken = self._index.statistics[field]
        weights = tuple(times.weights([step.time for step in taken.steps]))

        def recipe(group: Group, target: Path) -> Recipe:
            reader, after = self.reader(taken.statistic.of.fields)
            index, meshes = self.mesh_index(taken.steps[:1]), self._meshes(taken.steps)
            work = ReduceVolume(
                target, group, reader, index.paths, taken.statistic, meshes, weights
            )
            return Recipe(work, (*after, *index.after), {s.name: s.time for s in taken.steps})

        return self._of_groups(self._reducing[field], CELLS_PER_MESH_GROUP, taken.version, recipe)

    def _meshes(self, steps: Iterable[Step]) -> Mapping[Step, str]:
        return {step: self._index.mesh_version(step.name) for step in steps}

    def _of_groups(
        self, kind: TaskKind, cells: int, key: object, recipe: Callable[[Group, Path], Recipe]
    ) -> GroupFiles:
        products = [
            self._graph.cached(
                kind, Cached, (_CACHE_VERSION, self._index.id, key, group), partial(recipe, group)
            )
            for group in groups_of(self._index, cells)
        ]
        after = tuple(task for product in products for task in product.after)
        return GroupFiles(tuple(product.path for product in products), after)
