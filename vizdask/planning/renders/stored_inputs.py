"""Where a drawing task finds its values: extracts, and the statistics that are taken of them."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from vizdask.fields.derived import solver_fields
from vizdask.fields.formula import Statistic
from vizdask.planning import estimates
from vizdask.planning.cases.source_index import Names
from vizdask.planning.extraction.store_tasks import Extraction
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.renders.rendered import RenderedCase
from vizdask.planning.renders.views import ResolvedView
from vizdask.planning.task import TaskKind
from vizdask.tasks.drawing import specs
from vizdask.tasks.extraction.specs import GeometryFiles


class StoredInputs:
    def __init__(self, graph: Graph, wanted: Wanted, extraction: Extraction) -> None:
        self._graph, self._wanted, self._extraction = graph, wanted, extraction

    def extracts(
        self,
        side: RenderedCase,
        fields: Sequence[str],
        statistics: Iterable[Statistic],
        steps: Names,
    ) -> tuple[specs.Extracts, list[str]]:
        """Where these values will be, and the tasks that must succeed first."""
        shape, values, reduced, names = side.view.shape, {}, {}, set(fields)
        geometries, after = self._extraction.geometries(shape, steps)
        for field in fields:
            values[field], needed = self._extraction.values(shape, field, steps)
            after += needed
        for statistic in statistics:
            kind, recipe = self.reducing(side, statistic), partial(self._reduce, side, statistic)
            product = self._graph.cached(kind, specs.Reduce, side.key_of(statistic), recipe)
            reduced[statistic], names = product.path, names.union(statistic.of.all_fields)
            after += product.after
        associations = {field: shape.index.association(field) for field in names}
        times = {step: shape.index.by_name[step].time for step in steps}
        return specs.Extracts(geometries, values, reduced, associations, times), after

    def patches(
        self, view: ResolvedView, steps: Names
    ) -> tuple[dict[specs.Role, dict[str, GeometryFiles]], list[str]]:
        found = {r: self._extraction.geometries(s, steps) for r, s in view.shapes.patches.items()}
        after = [task for _, tasks in found.values() for task in tasks]
        return {role: files for role, (files, _) in found.items()}, after

    def reducing(self, side: RenderedCase, statistic: Statistic) -> TaskKind:
        shape = side.view.shape
        label = f"{statistic.reduction} {' '.join(solver_fields(statistic.of.fields))}"
        stage = self._wanted.stage([shape])
        estimate = estimates.for_reduce(estimates.sizes_of(shape))
        return self._graph.kind("reduce", label, stage, estimate, [shape.key, statistic])

    def _reduce(self, side: RenderedCase, statistic: Statistic, target: Path) -> Recipe:
        steps, value = tuple(step.name for step in side.windows[statistic]), statistic.of
        extracts, after = self.extracts(side, value.fields, value.statistics, steps)
        return Recipe(specs.Reduce(target, statistic, extracts, side.weights_of(statistic)), after)
