"""A shape: an extractor on one case, and what the store holds of it."""

from collections.abc import Collection, Sequence
from functools import cached_property

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.extractors import Extractor
from vizdask.planning.cases.source_index import STATISTIC, Names, SourceIndex
from vizdask.planning.extraction.volume_statistics import field_name
from vizdask.sources.model import Step
from vizdask.store.manifest import GEOMETRY, Holding, Manifest


class Shape:
    def __init__(
        self, name: str, extractor: Extractor, index: SourceIndex, store: Manifest
    ) -> None:
        """`name` is that of the first view that shows it."""
        self.name, self.extractor, self.index, self._store = name, extractor, index, store
        self.key = fingerprint(index.id, extractor)

    @cached_property
    def compiled(self) -> Extractor:
        """As workers take it: statistics are fields to them."""
        statistics = self.extractor.height.statistics if self.extractor.height else ()
        return self.extractor.with_fields_for({s: field_name(s) for s in statistics})

    @property
    def followed(self) -> tuple[str, ...]:
        """The fields on which its geometry depends."""
        return self.compiled.height.fields if self.compiled.height else ()

    def held(self, field: str) -> Holding:
        return self._store.holding(self.key, field)

    @cached_method
    def geometries(self, steps: Names) -> dict[str, str]:
        """The name of each step's geometry."""
        meshes = self.index.mesh_versions(steps)
        if not self.followed:
            return meshes

        def version(step: str) -> str:
            versions = [self.index.field_version(field, step) for field in self.followed]
            return fingerprint(step * self.extractor.changes_with_time, versions)[:16]

        return {step: f"{mesh}|{version(step)}" for step, mesh in meshes.items()}

    def entries(self, field: str, steps: Names) -> dict[str, str]:
        """What the store must have of the field at these steps."""
        if not self.followed:
            return self.index.versions(field, steps)
        version, geometries = self.index.field_version, self.geometries(steps)
        return {step: f"{version(field, step)}|{name}" for step, name in geometries.items()}

    def step_to_compile(self, step: str) -> Step | None:
        """One from which this step's geometry can be made: itself, or another with its mesh."""
        if not all(self.index.is_live(field, step) for field in self.followed):
            return None
        if self.index.live_fields(step):
            return self.index.by_name[step]
        return self._live_steps.get(self.index.mesh_version(step))

    @cached_property
    def _live_steps(self) -> dict[str, Step]:
        live = (step for step in self.index.steps if self.index.live_fields(step.name))
        return {self.index.mesh_version(step.name): step for step in live}

    @cached_method
    def lacking(self, field: str) -> frozenset[str]:
        """The steps at which the field, or `GEOMETRY`, is neither stored nor can be made."""
        if field != GEOMETRY:
            wanted = self.entries(field, self.index.archived(field))
            return frozenset(step for step, _ in wanted.items() - self.held(field).entries.items())
        gone = {step for name in self.followed for step in self.index.archived(name)}
        names, held = self.geometries((*gone, *self.index.purged)), self.held(GEOMETRY).entries
        absent = (step for step, name in names.items() if name not in held)
        return frozenset(step for step in absent if not self.step_to_compile(step))


def lacking_steps(shapes: Sequence[Shape], fields: Collection[str]) -> frozenset[str]:
    """Those at which the first shape cannot be shown with these fields, beside the others."""
    wanted = [(shapes[0], field) for field in fields] + [(shape, GEOMETRY) for shape in shapes]
    return frozenset().union(*(shape.lacking(field) for shape, field in wanted))


def solver_fields(fields: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(field for field in fields if not field.startswith(STATISTIC)))
