"""The tasks that fill the store, and where each extract is or will be."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vizdask.config.validation import StageName
from vizdask.fields.derived import needs_mesh, short_name, solver_fields
from vizdask.planning import estimates
from vizdask.planning.cases.solution import file_times
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.planning.extraction import case_tasks
from vizdask.planning.extraction.case_tasks import CaseTasks, GroupFiles, groups_of
from vizdask.planning.extraction.shapes import Shape
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph
from vizdask.planning.task import STEPS_PER_TASK, Task
from vizdask.store.manifest import GEOMETRY, Batch, Manifest
from vizdask.tasks.extraction.discard import Discard
from vizdask.tasks.extraction.specs import Compile, Extract, GeometryFiles, Group

# Change this when a mesh gives other polygons or stencils. Stored ones stay in use, but do not pass
# for new ones, and an unfinished batch is not continued.
_METHOD = "4"


class Extraction:
    """Making one adds a task for every wanted extract that is missing, drawn or not."""

    def __init__(self, graph: Graph, manifest: Manifest, wanted: Wanted) -> None:
        self._graph, self._manifest, self._wanted = graph, manifest, wanted
        self._planned = defaultdict[tuple[Shape, str], dict[str, Batch]](dict)  # by entry
        self._tasks = defaultdict[Batch, list[str]](list)
        self._scan_readers = defaultdict[tuple[Path, ...], list[str]](list)
        self._unfinished = {
            (batch.shape, batch.field, batch.groups, *batch.entries.items()): batch
            for batch in manifest.batches.values()
            if len(batch.files) < batch.groups and batch.root == manifest.folder
            if not (graph.force or batch.damaged or any(f.lacks for f in batch.files.values()))
        }
        for index, shapes in wanted.shapes_by_case().items():
            if index.source:
                self._add_case(index, shapes)
        if not graph.is_continued:
            manifest.note_uses(sorted([shape.key, field] for shape, field in wanted.steps))
        graph.fields.update(solver_fields({field for _, field in wanted.steps} - {GEOMETRY}))
        graph.times |= wanted.whole_times()

    def geometries(self, shape: Shape, steps: Names) -> tuple[dict[str, GeometryFiles], list[str]]:
        """By step, and the tasks that must succeed first."""
        names = shape.geometries(steps)
        batches, after = self._batches(shape, GEOMETRY, names.values())
        return {s: GeometryFiles(batches[name].paths, name) for s, name in names.items()}, after

    def values(
        self, shape: Shape, field: str, steps: Names
    ) -> tuple[dict[str, tuple[Path, ...]], list[str]]:
        batches, after = self._batches(shape, field, steps)
        return {step: batch.paths for step, batch in batches.items()}, after

    def _batches(
        self, shape: Shape, field: str, names: Iterable[str]
    ) -> tuple[dict[str, Batch], list[str]]:
        planned, held = self._planned[shape, field], shape.held(field).batches
        batches = {name: planned.get(name) or held[name] for name in names}
        return batches, [t for batch in dict.fromkeys(batches.values()) for t in self._tasks[batch]]

    def _add_case(self, index: SourceIndex, shapes: Sequence[Shape]) -> None:
        wanted = self._wanted
        steps = sorted(wanted.all_steps(shapes), key=lambda name: index.by_name[name].time)
        chunks = {name: number // STEPS_PER_TASK for number, name in enumerate(steps)}
        case, users = CaseTasks(self._graph, index, wanted.stage(shapes)), defaultdict(list)
        for shape in shapes:
            self._compile(case, shape, chunks)
            for field in wanted.fields(shape):
                users[field].append(shape)
        self._discard_scans(wanted.stage(shapes))
        read = {s for field in users for s in self._extract(case, users[field], field, chunks)}
        assert index.source
        times = {
            s: file_times(index.source, index.by_name[s]) for s in read if index.is_readable(s)
        }
        self._manifest.note(index.id, written=times)

    def _compile(self, case: CaseTasks, shape: Shape, chunks: Mapping[str, int]) -> None:
        sizes, followed = estimates.sizes_of(shape), shape.compiled.followed
        derived = any(map(needs_mesh, shape.followed_fields))
        estimate = estimates.for_compile(sizes, shape.extractor, derived=derived)
        scanned = followed if shape.extractor.IS_SCANNED else None
        stage = self._wanted.stage([shape])
        kind = self._graph.kind("compile", f"compile {shape.name}", stage, estimate, shape.key)
        case.scanning(scanned)
        missing = self._wanted.missing_geometries(shape, self._graph.force)
        groups = groups_of(shape.index, case_tasks.CELLS_PER_MESH_GROUP)
        groups = [Group(0, 1)] if shape.extractor.FORM == "lines" else groups  # they cross all
        self._graph.extract_bytes += estimates.geometry_bytes(sizes) * len(missing)
        for names in _by_chunk({name: chunks[step] for name, (step, _) in missing.items()}):
            names.sort(key=lambda name: missing[name][1].time)
            steps = {name: missing[name][1] for name in names}
            batch = self._begin(shape, GEOMETRY, len(groups), dict.fromkeys(names, _METHOD))
            (reader, after) = case.reader(shape.followed_fields)
            meshes = case.mesh_index(steps.values())
            scans = case.scans(scanned, steps.values())
            for group in (group for group in groups if group.number not in batch.files):
                files = batch.paths[group.number], group, reader, meshes.paths, scans.paths
                task = Task(
                    f"compile/{batch.id}/{group.number}",
                    kind,
                    Compile(*files, shape.compiled, steps, _METHOD),
                    (*after, *meshes.after, *scans.after),
                    reads={step.name: step.time for step in steps.values() if followed},
                    writes=((batch, group.number),),
                )
                self._tasks[batch].append(self._graph.add(task))
            if derived and scans.paths:
                self._scan_readers[scans.paths] += self._tasks[batch]

    def _discard_scans(self, stage: StageName) -> None:
        """A gradient's scan holds the pieces' borders: a twentieth of the field, at every step."""
        while self._scan_readers:
            paths, readers = self._scan_readers.popitem()
            kind = self._graph.kind("discard", "discard scan", stage, estimates.for_join(), None)
            self._graph.add(Task(f"discard/{paths[0].name}", kind, Discard(paths), tuple(readers)))

    def _extract(
        self, case: CaseTasks, shapes: Sequence[Shape], field: str, chunks: Mapping[str, int]
    ) -> set[str]:
        """Returns the steps that are read."""
        index, wanted, force = shapes[0].index, self._wanted, self._graph.force
        sizes, components = list(map(estimates.sizes_of, shapes)), index.components(field)
        label = f"read {short_name(field)}"
        key = [field, [shape.key for shape in shapes]]
        estimate = estimates.for_extract(sizes, components, derived=needs_mesh(field))
        kind = self._graph.kind("extract", label, wanted.stage(shapes), estimate, key)
        missing = {shape: wanted.missing_values(shape, field, force) for shape in shapes}
        for shape, size in zip(shapes, sizes, strict=True):
            self._graph.extract_bytes += estimates.values_bytes(size, components) * len(
                missing[shape]
            )
        read = {step: chunks[step] for entries in missing.values() for step in entries}
        groups = groups_of(
            index,
            case_tasks.CELLS_PER_MESH_GROUP
            if needs_mesh(field)
            else case_tasks.CELLS_PER_FIELD_GROUP,
        )
        for names in _by_chunk(read):
            names.sort(key=lambda name: index.by_name[name].time)
            targets, waits, (reader, after) = {}, list[str](), case.reader([field])
            meshes = (
                case.mesh_index(map(index.by_name.__getitem__, names))
                if needs_mesh(field)
                else GroupFiles()
            )
            for shape in shapes:
                if own := tuple(name for name in names if name in missing[shape]):
                    batch = self._begin(
                        shape, field, len(groups), {n: missing[shape][n] for n in own}
                    )
                    geometries, compiles = self.geometries(shape, own)
                    targets[batch] = {index.by_name[n]: files for n, files in geometries.items()}
                    waits += compiles
            for group in groups:
                if batches := [batch for batch in targets if group.number not in batch.files]:
                    files = {batch.paths[group.number]: targets[batch] for batch in batches}
                    task = Task(
                        f"extract/{batches[0].id}/{group.number}",
                        kind,
                        Extract(
                            group,
                            reader,
                            meshes.paths,
                            field,
                            files,
                            (index, field) not in wanted.drawn,
                        ),
                        (*after, *meshes.after),
                        tuple(waits),
                        reads={name: index.by_name[name].time for name in names},
                        writes=tuple((batch, group.number) for batch in batches),
                    )
                    for batch in batches:
                        self._tasks[batch].append(self._graph.add(task))
        return set(read)

    def _begin(self, shape: Shape, field: str, groups: int, entries: dict[str, str]) -> Batch:
        """It goes on with one that a run has left unfinished."""
        batch = self._unfinished.get((shape.key, field, groups, *entries.items()))
        batch = batch or self._manifest.begin(
            shape.index.id, shape.key, field, shape.name, groups, entries
        )
        self._planned[shape, field].update(dict.fromkeys(entries, batch))
        return batch


def _by_chunk(chunks: Mapping[str, int]) -> list[list[str]]:
    names = defaultdict(list)
    for name, chunk in chunks.items():
        names[chunk].append(name)
    return [names[chunk] for chunk in sorted(names)]
