"""What a case holds or has held. Each question goes to the disk once."""

import functools
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.schema import Times
from vizdask.errors import DamagedFileError, Place
from vizdask.fields.derived import POSITIONS, differentiated, is_derived, solver_fields
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.piece import Association, Patch
from vizdask.sources.model import TIMELESS, FieldInfo, Outline, Source, Step
from vizdask.sources.versions import is_same_version
from vizdask.store.manifest import CaseRecord, Manifest

Names = tuple[str, ...]  # of steps

_solver_fields = functools.lru_cache(1024)(solver_fields)
_HEADERS_TRIED = 4
_MOST_UNFINISHED = 3  # a solver's ranks may be a step or two apart
_STILL_WRITING_S = 600


@dataclass(frozen=True)
class VolumeStatistic:
    """One that is taken in every cell, and is then read like a field."""

    statistic: Statistic  # with fields for those inside it
    steps: tuple[Step, ...]
    version: str
    association: Association
    is_live: bool


class SourceIndex:
    """A field at a step is live while the case has it, and archived when only the store has."""

    def __init__(
        self,
        source: Source | None,
        manifest: Manifest,
        record: CaseRecord,
        so_far: Sequence[Step] | None = None,
    ) -> None:
        """`source` is None if the case is gone. Beside a solver, only the steps `so_far` count."""
        self.is_growing, self.record = so_far is not None, record
        self.source, self.id, self.statistics = source, record.id, dict[str, VolumeStatistic]()
        self._manifest = manifest
        self._stored = defaultdict[str, dict[str, str]](dict)  # entries by field, then by step
        self._latest_entries: dict[str, str] = {}
        for batch in manifest.values_of(record.id):
            self._latest_entries.update(written := batch.written())
            if not is_derived(batch.field):
                self._stored[batch.field].update(written)
        present = so_far if so_far is not None else source.steps() if source else []
        self._live, self.seen = self._steps_seen(present)
        self.steps = [
            s
            for s in self.seen
            if s.name in self._live or s.name in record.chosen or s.name in self._latest_entries
        ]
        self.by_name = {step.name: step for step in self.steps}
        self.chosen, self._infos = self.steps, dict[str, FieldInfo | None]()

    def _steps_seen(self, steps: Sequence[Step]) -> tuple[dict[str, Step], list[Step]]:
        """The live ones; and also those that were purged, by which `every` goes on counting."""
        hidden = self.record.superseded
        self._manifest.note(self.id, steps={s.name: [s.time, s.is_timed] for s in steps})
        self._listed = {step.name for step in steps}
        self._with_mesh = self.source.steps_with_mesh() if self.source else set()
        changes = {
            s.name: s.name in self._with_mesh
            for s in steps
            if s.name in self._with_mesh or s.name in self.record.has_mesh
        }
        self._manifest.note(self.id, has_mesh=changes)
        live, taken = {s.name: s for s in steps if not hidden.get(s.name)}, {s.time for s in steps}
        recorded = (Step(t, name, is_timed) for name, (t, is_timed) in self.record.steps.items())
        purged = [s for s in recorded if s.time not in taken and not hidden.get(s.name)]
        purged = [step for step in purged if not (live and step == TIMELESS)]
        return live, sorted([*live.values(), *purged], key=lambda step: step.time)

    def choose(self, wanted: Times, since: float = -math.inf) -> list[Step]:
        """It then describes the mesh of the first of them that is live.

        `since` is the time of a chosen step. Earlier ones stay as they were chosen.
        """
        seen = [step for step in self.seen if step.time >= since]
        if wanted.last and self.steps:
            seen = seen[: 1 + seen.index(self.steps[-1 - self._count_unfinished()])]
        numbers = times.choose([step.time for step in seen], wanted)
        known = [s for s in self.steps if s.time < since and s.name in self.record.chosen]
        known += [seen[number] for number in numbers if seen[number].name in self.by_name]
        self.chosen = (
            [s for s in known if self.fields(s.name)][-wanted.last :] if wanted.last else known
        )
        self._manifest.note(self.id, chosen={step.name: True for step in self.chosen})
        live = (step for step in [*self.chosen, *self.steps] if self.is_readable(step.name))
        if self.source and (first := next(live, None)):
            self.source = self.source.at(first)
            self.mesh_version(first.name)
        elif self._latest_entries:
            self.source = None
        return self.chosen

    # What is said of the case as a whole. The store remembers it for when the case is gone.

    @cached_property
    def parts(self) -> list[str]:
        return list(self._fact("parts' names", lambda source: source.parts()))

    def _fact(self, name: str, ask: Callable[[Source], Any]) -> Any:
        if self.source:
            self._manifest.note(self.id, facts={name: ask(self.source)})
        elif name not in self.record.facts:
            raise Place(self.path).error(f"it is gone, and its {name} were never read. Restore it.")
        return self.record.facts[name]

    @cached_property
    def path(self) -> Path:
        return self.source.path if self.source else Path(self.record.facts["places"][0][0])

    @cached_property
    def layout(self) -> str:
        return str(self._fact("layout", lambda source: source.layout))

    @cached_property
    def cell_counts(self) -> tuple[int, int]:
        """In all, and the most that are in memory at once."""
        cells, largest = self._fact("cells", lambda source: list(map(int, source.cell_counts())))
        return cells, largest

    def group_count(self, cells_per_group: int) -> int:
        pieces = self.source.piece_count if self.source else 1
        return max(min(math.ceil(self.cell_counts[0] / cells_per_group), pieces), 1)

    @cached_property
    def patches(self) -> list[Patch]:
        found = self._fact(
            "patches", lambda s: [[p.name, p.kind, [*p.groups]] for p in s.patches()]
        )
        return [Patch(name, kind, tuple(groups), 0, 0) for name, kind, groups in found]

    @cached_method
    def outline(self) -> Outline | None:
        def ask(source: Source) -> Any:
            outline = source.outline()
            return outline and [int(outline.cells), outline.bounds.tolist(), bool(outline.is_solid)]

        found = self._fact("bounds", ask)
        return found and Outline(found[0], np.array(found[1]), found[2])

    def info(self, field: str, steps: Sequence[Step]) -> FieldInfo | None:
        """None if the field's files are damaged: that fails its variables, not the campaign."""
        if field in POSITIONS.values():
            return FieldInfo(3, "", "point" if field == POSITIONS["point"] else "cell")
        if tree := differentiated(field):
            infos = {each: self.info(each, steps) for each in Expression(tree).fields}
            sizes = {each: info.components for each, info in infos.items() if info}
            return (
                FieldInfo(3 * Expression(tree).components(sizes), "")
                if all(infos.values())
                else None
            )
        if field not in self._infos:
            live = (step for step in reversed(steps) if self.is_live(field, step.name))
            for _, step in zip(range(_HEADERS_TRIED), live if self.source else (), strict=False):
                try:
                    self._fact(f"field {field}", lambda s: vars(s.field_info(field, step)))  # noqa: B023
                    break
                except DamagedFileError:
                    continue
            known = self.record.facts.get(f"field {field}")
            self._infos[field] = known and FieldInfo(**known)
        return self._infos[field]

    @cached_method
    def association(self, field: str) -> Association:
        if field in self.statistics:
            return self.statistics[field].association
        info = self.info(field, self.chosen) or self.info(field, self.steps)
        return info.association if info else "cell"

    @cached_method
    def is_only_on_walls(self, field: str) -> bool:
        live = (
            step
            for step in reversed(self.steps)
            if self.has([field], step.name) and self.is_live(field, step.name)
        )
        return bool(
            self.source and (step := next(live, None)) and self.source.is_only_on_walls(field, step)
        )

    def components(self, field: str) -> int:
        info = None if field in self.statistics else self.info(field, self.steps)
        return info.components if info else 3

    def has_taken(self, version: str) -> bool:
        """Whether an earlier run took this version of a statistic."""
        return version in self.record.statistics

    def add_statistic(self, name: str, statistic: VolumeStatistic) -> None:
        self.statistics[name] = statistic
        if statistic.is_live:
            self._manifest.note(self.id, statistics={statistic.version: True})

    # Which fields each step has.

    @cached_method
    def listed_fields(self, name: str) -> set[str]:
        if not (self.source and (step := self._live.get(name))) or name in self.without_mesh:
            return set()
        if step.time == 0 and (len(self.seen) > 1 or self.is_growing):  # they must not cost a movie
            return self.source.fields(step) - self.source.templates(step)
        return self.source.fields(step)

    @cached_property
    def without_mesh(self) -> dict[str, str]:
        """The steps that took their mesh from an earlier one that is purged, with that one."""
        found, holder = {}, None
        for name in (step.name for step in self.seen):
            if self.record.has_mesh.get(name):
                holder = None if name in self._live else name
            elif holder and name in self._live:
                found[name] = holder
        return found

    @cached_property
    def needed_meshes(self) -> list[str]:
        """The steps whose mesh a later one takes, or may yet take."""
        names = [*self._live, ""]
        return [
            a
            for a, b in itertools.pairwise(names)
            if a in self._with_mesh and b not in self._with_mesh
        ]

    @cached_method
    def fields(self, name: str) -> set[str]:
        return self.listed_fields(name) | {f for f, steps in self._stored.items() if name in steps}

    @property
    def is_solved(self) -> bool:
        """Whether it has more than its start conditions."""
        return any(step.time for step in self.steps)

    def is_listed(self, name: str) -> bool:
        """Whether the case has the step, superseded or not."""
        return name in self._listed

    def was_extracted(self, name: str) -> bool:
        """For any view."""
        return name in self._latest_entries

    def is_live(self, field: str, name: str) -> bool:
        if field in self.statistics:
            return self.statistics[field].is_live
        if is_derived(field):
            return self.is_readable(name) and all(
                self.is_live(f, name) for f in solver_fields([field])
            )
        return self._live_version(field, name) is not None

    @cached_method
    def is_readable(self, name: str) -> bool:
        """Whether any of the step is live. Its stored fields tell of a purge that is under way."""
        listed = self.listed_fields(name)
        stored = [
            field for field, steps in self._stored.items() if name in steps and field in listed
        ]
        return any(self.is_live(field, name) for field in stored) if stored else bool(listed)

    @cached_method
    def archived(self, field: str) -> Names:
        """The steps at which it can no longer be read."""
        if field in self.statistics:
            return (
                () if self.statistics[field].is_live else tuple(filter(self.fields, self.by_name))
            )
        if is_derived(field):
            inputs = solver_fields([field])
            names = dict.fromkeys(
                [*self.purged, *(name for f in inputs for name in self.archived(f))]
            )
            return tuple(name for name in names if self.fields(name).issuperset(inputs))
        stored = (name for name in self._stored.get(field, ()) if name in self.by_name)
        return tuple(name for name in stored if not self.is_live(field, name))

    @cached_property
    def purged(self) -> Names:
        """The steps of which nothing can be read any longer."""
        stored = (name for name in self._latest_entries if name in self.by_name)
        return tuple(name for name in stored if not self.is_readable(name))

    def names(self, steps: Iterable[Step]) -> set[str]:
        return set[str]().union(*(self.fields(step.name) for step in steps))

    def has(self, fields: Collection[str], name: str) -> bool:
        """Whether the step has all these fields, and has them whole."""
        known, needed = self.fields(name), _solver_fields(tuple(fields))
        is_whole = all(field in known and name not in self.unfinished(field) for field in needed)
        return is_whole and bool(known or name in self._latest_entries)

    def having(self, fields: Collection[str], steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(step for step in steps if self.has(fields, step.name))

    @cached_method
    def unfinished(self, field: str) -> dict[str, str]:
        """The newest steps of which the solver is still writing it, each with the cause."""
        found: dict[str, str] = {}
        for step in (step for step in reversed(self.steps) if field in self.fields(step.name)):
            if not self.source or self._is_stored(field, step.name):
                return found
            if not (why := self.source.why_incomplete(field, step)):
                return found
            if len(found) == _MOST_UNFINISHED:
                break
            found[step.name] = why
        return {}  # no solver is at work here, so reading them will report the damage

    def _count_unfinished(self) -> int:
        """Of the newest steps: those of which any field is not whole, or is yet to come."""
        count = 0
        while count < min(_MOST_UNFINISHED, len(self.steps) - 1) and self.source:
            before, step = self.steps[-2 - count : len(self.steps) - count]
            fields = self.listed_fields(step.name)
            newest = max((self.source.written(f, step) for f in fields), default=time.time_ns())
            is_recent = time.time() - newest / 1e9 < _STILL_WRITING_S
            awaits = (
                step.name in self._live and is_recent and self.listed_fields(before.name) - fields
            )
            if not (
                (before.time and awaits) or any(step.name in self.unfinished(f) for f in fields)
            ):
                break
            count += 1
        return count

    # Versions. Those of an archived step are the ones that it had.

    def field_version(self, field: str, name: str) -> str:
        if field in self.statistics:
            return self.statistics[field].version
        if is_derived(field):
            return fingerprint(
                [self.field_version(each, name) for each in _solver_fields((field,))]
            )[:12]
        return self._live_version(field, name) or self._stored_version(field, name)

    def _stored_version(self, field: str, name: str) -> str:
        return self._stored.get(field, {}).get(name, "").partition("|")[0]

    @cached_method
    def _live_version(self, field: str, name: str) -> str | None:
        """An index file, or a piece that a purge has yet to reach, may list a lost field."""
        if not self.source or field not in self.listed_fields(name):
            return None
        step, stored = self._live[name], self._stored_version(field, name)
        live = self.source.field_version(field, step)
        if stored and is_same_version(stored, live):
            return stored
        return None if stored and not self.source.written(field, step) else live

    def _is_stored(self, field: str, name: str) -> bool:
        return self._stored_version(field, name) == self.field_version(field, name)

    @cached_method
    def mesh_version(self, name: str) -> str:
        if name in self._latest_entries and not self.is_readable(name):
            return self._latest_entries[name].split("|")[1]
        return (
            self.source.mesh_version(self._live[name]) if self.source and name in self._live else ""
        )

    @cached_method
    def mesh_versions(self, names: Names) -> dict[str, str]:
        return {name: self.mesh_version(name) for name in names}

    @cached_method
    def versions(self, field: str, names: Names) -> dict[str, str]:
        """By step: "version|mesh", as the store has it for a shape that stands still."""
        meshes = self.mesh_versions(names).items()
        return {name: f"{self.field_version(field, name)}|{mesh}" for name, mesh in meshes}
