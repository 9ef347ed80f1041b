"""A shape: an extractor on one case, and what the store holds of it."""

from collections.abc import Collection, Sequence
from functools import cached_property

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.extractors import Extractor
from vizdask.fields.derived import STATISTIC
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.planning.extraction.volume_statistics import field_name
from vizdask.sources.model import Step
from vizdask.store.manifest import GEOMETRY, Holding, Manifest


class Shape:
    def __init__(
        self, name: str, extractor: Extractor, index: SourceIndex, manifest: Manifest
    ) -> None:
        """`name` is that of the first view that shows it."""
        self.name, self.extractor, self.index, self._manifest = name, extractor, index, manifest
        self.key = fingerprint(index.id, extractor)

    @cached_property
    def compiled(self) -> Extractor:
        """As workers take it: statistics are fields to them."""
        statistics = self.extractor.followed.statistics if self.extractor.followed else ()
        return self.extractor.with_fields_for({s: field_name(s) for s in statistics})

    @property
    def followed_fields(self) -> tuple[str, ...]:
        """The fields on which its geometry depends."""
        return self.compiled.followed.fields if self.compiled.followed else ()

    def held(self, field: str) -> Holding:
        return self._manifest.holding(self.key, field)

    @cached_method
    def geometries(self, steps: Names) -> dict[str, str]:
        """The name of each step's geometry."""
        meshes = self.index.mesh_versions(steps)
        if not self.followed_fields:
            return meshes

        def version(step: str) -> str:
            versions = [self.index.field_version(field, step) for field in self.followed_fields]
            return fingerprint(step * self.extractor.changes_with_time, versions)[:16]

        return {step: f"{mesh}|{version(step)}" for step, mesh in meshes.items()}

    def entries(self, field: str, steps: Names) -> dict[str, str]:
        """What the store must have of the field at these steps."""
        if not self.followed_fields:
            return self.index.versions(field, steps)
        version, geometries = self.index.field_version, self.geometries(steps)
        return {step: f"{version(field, step)}|{name}" for step, name in geometries.items()}

    def step_to_compile(self, step: str) -> Step | None:
        """One from which this step's geometry can be made: itself, or another with its mesh."""
        if not all(self.index.is_live(field, step) for field in self.followed_fields):
            return None
        if self.index.is_readable(step):
            return self.index.by_name[step]
        return self._live_steps.get(self.index.mesh_version(step))

    @cached_property
    def _live_steps(self) -> dict[str, Step]:
        live = (step for step in self.index.steps if self.index.is_readable(step.name))
        return {self.index.mesh_version(step.name): step for step in live}

    @cached_method
    def lacking(self, field: str) -> frozenset[str]:
        """The steps at which the field, or `GEOMETRY`, is neither stored nor can be made."""
        if field != GEOMETRY:
            wanted = self.entries(field, self.index.archived(field))
            return frozenset(step for step, _ in wanted.items() - self.held(field).entries.items())
        gone = {step for name in self.followed_fields for step in self.index.archived(name)}
        names, held = self.geometries((*gone, *self.index.purged)), self.held(GEOMETRY).entries
        absent = (step for step, name in names.items() if name not in held)
        return frozenset(step for step in absent if not self.step_to_compile(step))


def lacking_steps(shapes: Sequence[Shape], fields: Collection[str]) -> frozenset[str]:
    """Those at which the first shape cannot be shown with these fields, beside the others."""
    wanted = [(shapes[0], field) for field in fields] + [(shape, GEOMETRY) for shape in shapes]
    return frozenset().union(*(shape.lacking(field) for shape, field in wanted))


def step_fields(fields: Collection[str]) -> tuple[str, ...]:
    """Those that a step must have: not the statistics, which are the same at all steps."""
    return tuple(sorted(field for field in fields if not field.startswith(STATISTIC)))
