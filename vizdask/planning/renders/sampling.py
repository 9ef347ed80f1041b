"""The tasks that renders share: compile, extract, reduce and contour."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.validation import StageName
from vizdask.fields.formula import Statistic
from vizdask.planning import estimates
from vizdask.planning.inputs import SourceIndex
from vizdask.planning.renders.render import Render, Side
from vizdask.planning.renders.stances import Stance
from vizdask.planning.renders.timeline import Steps
from vizdask.planning.task import Task
from vizdask.tasks import specs

Read = tuple[SourceIndex, str, Steps]


class Sampling:
    """It adds each task to `tasks` when it is first needed, after those that it needs."""

    def __init__(self, renders: Sequence[Render], store: Path, tasks: dict[str, Task]) -> None:
        self._store, self._tasks = store, tasks
        self._stages: dict[str, set[StageName]] = defaultdict(set)  # by stance
        self._colours: dict[str, set[str]] = defaultdict(set)  # of iso-surfaces, by stance
        self._readers: dict[Read, dict[str, Stance]] = defaultdict(dict)
        self._extracts: dict[Read, tuple[str, specs.Extract]] = {}
        self._contours: dict[tuple[str, Steps], tuple[str, specs.Contour]] = {}
        self._reductions: dict[tuple[str, Statistic], str] = {}
        for render in renders:
            for index, side in enumerate(render.sides):
                self._register(render, side, {run.steps[index] for run in render.runs})

    def sampled(
        self, side: Side, fields: Sequence[str], statistics: Iterable[Statistic], steps: Steps
    ) -> tuple[specs.Sampled, list[str]]:
        """Where these values will be, and the tasks that must succeed first."""
        stance = side.stance
        if stance.is_iso:
            task_id, contour = self._contour(stance, steps)
            files = {field: contour.fields[field][1] for field in fields}
            return specs.Sampled(contour.target, files, {}), [task_id]
        task_id, geometry = self._geometry(stance, steps)
        after, files, reduced = [task_id], {}, {}
        for field in fields:
            task_id, extract = self._extract((stance.catalogue, field, steps))
            files[field] = extract.targets[geometry]
            after.append(task_id)
        for statistic in statistics:
            key = self._reduce(side, statistic)
            reduced[statistic] = self._store / f"{key}.samples"
            after.append(f"reduce/{key}")
        return specs.Sampled(geometry, files, reduced), after

    def _register(self, render: Render, side: Side, runs: Iterable[Steps]) -> None:
        stance = side.stance
        for user in filter(None, (stance, stance.leader)):
            self._stages[user.key].add(render.stage)
        if stance.is_iso:
            self._colours[stance.key].update(render.quantity.fields)
            return
        reads = [(field, steps) for field in render.quantity.fields for steps in runs]
        for statistic, window in side.windows.items():
            reads += [(field, steps) for field in statistic.of.fields for steps in window]
        for field, steps in reads:
            self._readers[stance.catalogue, field, steps][stance.key] = stance

    def _compile(self, stance: Stance) -> str:
        task_id = f"compile/{stance.key}"  # views that differ only in their names share it
        if task_id not in self._tasks:
            leader = stance.leader
            work = specs.Compile(
                stance.subject, self._map(leader) if leader else None, self._map(stance)
            )
            after = (self._compile(leader),) if leader else ()
            label, estimate = f"compile {stance.name}", estimates.for_compile(sizes_of(stance))
            stage = self._stage([stance])
            self._tasks[task_id] = Task(task_id, label, stage, work, stance.key, estimate, after)
        return task_id

    def _geometry(self, stance: Stance, steps: Steps) -> tuple[str, Path]:
        compiled, survey = self._compile(stance), self._survey(stance, steps)
        if survey is None:
            return compiled, self._map(stance)
        key = fingerprint(stance.key, survey[0])
        task_id, target = f"track/{key}", self._store / f"{key}.track"
        if task_id not in self._tasks:
            work = specs.Track(stance.subject, steps, survey[1], self._map(stance), target)
            label, estimate = f"compile {stance.name}", estimates.for_compile(sizes_of(stance))
            family, after = fingerprint("track", stance.key), (compiled, survey[0])
            stage = self._stage([stance])
            self._tasks[task_id] = Task(task_id, label, stage, work, family, estimate, after)
        return task_id, target

    def _survey(self, stance: Stance, steps: Steps) -> tuple[str, Path] | None:
        """None if the steps certainly have the case's own mesh."""
        catalogue = stance.catalogue
        if not catalogue.may_move(steps):
            return None
        key = fingerprint(catalogue.identity, [(s.name, catalogue.other_mesh(s)) for s in steps])
        task_id, target = f"survey/{key}", self._store / f"{key}.survey"
        if task_id not in self._tasks:
            work, family = (
                specs.Survey(catalogue.case, steps, target),
                fingerprint(catalogue.identity),
            )
            estimate, stage = estimates.for_survey(sizes_of(stance)), self._stage([stance])
            self._tasks[task_id] = Task(task_id, "compare meshes", stage, work, family, estimate)
        return task_id, target

    def _extract(self, read: Read) -> tuple[str, specs.Extract]:
        if read not in self._extracts:
            (catalogue, field, run), stances = read, self._readers[read].values()
            steps = catalogue.having([field], run)
            stamps = fingerprint([catalogue.stamps([field], step) for step in steps])
            geometries = dict(self._geometry(stance, run) for stance in stances)
            targets = {
                path: self._store / f"{fingerprint(stance.key, stamps)}.samples"
                for stance, path in zip(stances, geometries.values(), strict=True)
            }
            association = catalogue.association(field, steps)
            work = specs.Extract(catalogue.case, field, association, steps, targets)
            task = Task(
                f"extract/{field}/{fingerprint(targets)}",
                f"read {field}",
                self._stage(stances),
                work,
                fingerprint(field, [stance.key for stance in stances]),
                estimates.for_extract(map(sizes_of, stances)),
                waits=tuple(geometries),
            )
            self._extracts[read] = self._tasks.setdefault(task.id, task).id, work
        return self._extracts[read]

    def _reduce(self, side: Side, statistic: Statistic) -> str:
        stance, value = side.stance, statistic.of
        if (stance.key, statistic) not in self._reductions:
            key, runs, after = side.key_of(statistic), [], []
            for run in side.windows[statistic]:
                sampled, needed = self.sampled(side, value.fields, value.statistics, run)
                runs.append(
                    (sampled, tuple(s.name for s in stance.catalogue.having(value.fields, run)))
                )
                after += needed
            self._tasks[f"reduce/{key}"] = Task(
                f"reduce/{key}",
                f"{statistic.reduction} {' '.join(value.fields)}",
                self._stage([stance]),
                specs.Reduce(
                    statistic,
                    tuple(runs),
                    side.weights_of(statistic),
                    self._store / f"{key}.samples",
                ),
                fingerprint(stance.key, statistic),
                estimates.for_reduce(sizes_of(stance)),
                tuple(dict.fromkeys(after)),
            )
            self._reductions[stance.key, statistic] = key
        return self._reductions[stance.key, statistic]

    def _contour(self, stance: Stance, run: Steps) -> tuple[str, specs.Contour]:
        if (stance.key, run) not in self._contours:
            assert stance.height and stance.subject.view.iso
            catalogue, height = stance.catalogue, stance.height
            steps, (level,) = catalogue.having(height.fields, run), stance.subject.view.iso.values()
            key = fingerprint(stance.key, [catalogue.stamps(height.fields, s) for s in steps])
            fields = {}
            for field in sorted({*self._colours[stance.key], *height.fields}):
                having = catalogue.having([field], steps)
                stamps = [catalogue.stamps([field], step) for step in having]
                fields[field] = having, self._store / f"{fingerprint(key, field, stamps)}.samples"
            survey_id, survey = self._survey(stance, run) or ("", None)
            work = specs.Contour(
                stance.subject,
                (stance.leader or stance).subject.case if stance.leader or survey else None,
                height,
                level,
                steps,
                survey,
                frozenset(f for f in fields if catalogue.association(f, steps) == "point"),
                self._store / f"{key}.contours",
                fields,
                sizes_of(stance).largest_piece,
            )
            label, estimate = f"contour {stance.name}", estimates.for_contour(sizes_of(stance))
            stage, after = self._stage([stance]), (survey_id,) if survey else ()
            task = Task(f"contour/{key}", label, stage, work, stance.key, estimate, after)
            self._contours[stance.key, run] = self._tasks.setdefault(task.id, task).id, work
        return self._contours[stance.key, run]

    def _map(self, stance: Stance) -> Path:
        return self._store / f"{stance.key}.map"

    def _stage(self, stances: Iterable[Stance]) -> StageName:
        """Shared work goes to the smallest stage that needs it, so no pool exists for it alone."""
        return "base" if any("base" in self._stages[stance.key] for stance in stances) else "heavy"


def sizes_of(stance: Stance) -> estimates.Sizes:
    view, viewport = stance.subject.view, stance.subject.viewport
    planes = view.sweep.frames if view.sweep else 1
    return estimates.Sizes(*stance.catalogue.cell_counts, viewport.width * viewport.height, planes)
