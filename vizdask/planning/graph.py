"""The tasks that a run needs. Asking for a result adds a task only if it is missing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vizdask._util.files import fingerprint
from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.validation import StageName
from vizdask.errors import NotYetError
from vizdask.planning.following.losses import Loss
from vizdask.planning.following.state import Following
from vizdask.planning.lacking import Lacking
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import Task, TaskKind
from vizdask.store.paths import OutputFolder
from vizdask.tasks.work import Cached, Work


class Recipe(NamedTuple):
    work: Work
    after: Sequence[str] = ()
    reads: Mapping[str, float] = {}


class Product(NamedTuple):
    path: Path
    after: tuple[str, ...]  # the task that makes it, unless it is there


class Graph:
    def __init__(self, folder: OutputFolder, force: bool, following: Following | None) -> None:
        self.folder, self.force, self.following = folder, force, following
        self.is_provisional = bool(following and not following.is_over)  # more steps are to come
        self.is_continued = bool(following and following.is_continued)
        self.is_early = False  # no case is solved, so a plain run draws their start conditions
        self.awaited: list[NotYetError] = []
        self.lost = defaultdict[Path, list[Loss]](list)  # by case: steps purged unread
        self.lacking = Lacking()
        self.fields: set[str] = set()  # that the campaign reads
        self.cameras: dict[tuple[Path, str], str] = {}  # by case and view: the step that aims it
        self.needs_case_later = False  # for something that is left until the solver has ended
        self.outputs: list[Output] = []
        self.kinds: dict[
            TaskKind, None
        ] = {}  # also of work that is done, since they size the pools
        self.notes, self.warnings = list[str](), list[str]()
        self.times: set[float] = set()  # of the steps that are read, now or by earlier runs
        self.extract_bytes = 0  # that its tasks will add to the store, roughly
        self._tasks: dict[str, Task] = {}
        self._products: dict[str, Product] = {}

    @contextmanager
    def unless_awaited(self) -> Iterator[None]:
        """Beside a solver, what the case lacks so far holds up only the block that needs it."""
        try:
            yield
        except NotYetError as error:
            if self.following:
                self.awaited.append(error)
            elif self.is_early:
                self.warnings.append(f"Left out until the solver has run: {error}")
            else:
                raise

    def kind(
        self,
        phase: str,
        label: str,
        stage: StageName,
        estimate: Estimate,
        key: object,
        uses_gpu: bool = False,
    ) -> TaskKind:
        kind = TaskKind(phase, label, stage, estimate, fingerprint(phase, key, estimate), uses_gpu)
        self.kinds[kind] = None
        return kind

    def add(self, task: Task) -> str:
        self._tasks[task.id] = task
        return task.id

    def cached(
        self,
        kind: TaskKind,
        work: type[Cached],
        key: object,
        recipe: Callable[[Path], Recipe],
        output: tuple[str, str] | None = None,
    ) -> Product:
        """`recipe` is asked only if the result is missing."""
        if (name := f"{fingerprint(key)}.{kind.phase}") not in self._products:
            target, made_by = self.folder.caches / name, tuple[str, ...]()
            if self.force or not work.is_done(target):
                made, after, reads = recipe(target)
                task = Task(name, kind, made, tuple(dict.fromkeys(after)), (), output, reads=reads)
                made_by = (self.add(task),)
            self._products[name] = Product(target, made_by)
        return self._products[name]

    def tasks(self) -> list[Task]:
        """Each after those that it needs, and one output after another, so that some end early."""
        ordered: dict[str, Task] = {}

        def visit(ids: Iterable[str]) -> None:
            for task in (self._tasks[i] for i in ids if i not in ordered):
                visit((*task.after, *task.waits))
                ordered[task.id] = task

        visit(sorted(self._tasks, key=lambda i: self._tasks[i].output is None))
        return list(ordered.values())
