"""The tasks that take one case's numbers from the store, chunk by chunk."""

from collections.abc import Collection
from pathlib import Path

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.config.campaign.view import View
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import prefix_of
from vizdask.planning.graph import Graph
from vizdask.planning.plots.figures import PLOT_VERSION, PlottedCase
from vizdask.planning.plots.sampled import SampledCase
from vizdask.planning.plots.words import clock_of
from vizdask.planning.renders.stored_inputs import StoredInputs
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.task import Task
from vizdask.tasks.drawing.specs import CaseFiles, Series
from vizdask.tasks.movies.chunks import Chunk, Frame
from vizdask.tasks.plotting.sample_files import chunk_file, stored_key
from vizdask.tasks.plotting.specs import CaseSamples, Sample, Sampled

_SAMPLED = {"probes", "line", "section", "integral", "average", "along"}


class SampleTasks:
    def __init__(
        self,
        graph: Graph,
        stored: StoredInputs,
        key: tuple[str, str],
        view: View,
        case: SampledCase,
        label: str,
        is_baseline: bool = False,
    ) -> None:
        self._graph, self._stored, self._view, self.case = graph, stored, view, case
        self.label, self._is_baseline, self._side = label, is_baseline, case.layer.sides[0]
        self._name = "" if is_baseline else case.inputs.name
        self._output = prefix_of(self._name) + key[0], key[1]
        self._id = "/".join([*self._output, "baseline" if is_baseline else "sample"])
        self._clock = clock_of(case.inputs.case.path, case.is_foam)
        given = view.model_dump(include=_SAMPLED, exclude_defaults=True)
        self.shown = fingerprint(PLOT_VERSION, case.layer.key, given, list(view.probes or ()))
        estimate = estimates.for_sample(estimates.sizes_of(self._side.view.shape))
        self._kind = graph.kind("sample", key[1], case.stage, estimate, [self._id, self.shown])
        for statistic in self._side.windows:  # kinds size the pools, even if their work is done
            stored.reducing(self._side, statistic)

    def plotted(self) -> PlottedCase:
        chunks = self.case.frames.chunks
        files, continues = tuple(map(self._file, chunks)), self._graph.is_continued
        return PlottedCase(
            self._name,
            CaseSamples(self.label, files, self._is_baseline, continues, self._clock),
            fingerprint(list(map(self._key, chunks))),
            Basis(self.case.inputs.case.path, self._side.readings),
            lambda: [task for chunk in chunks for task in self._request(chunk)],
            chunks[0].number,
        )

    def having(self, steps: Collection[str]) -> tuple[CaseSamples, list[str]]:
        """The files with these steps, and the tasks that must succeed first."""
        chunks = [c for c in self.case.frames.chunks if any(f.step in steps for f in c.frames)]
        samples = CaseSamples(self.label, tuple(map(self._file, chunks)), self._is_baseline)
        return samples, [task for chunk in chunks for task in self._request(chunk)]

    def _file(self, chunk: Chunk) -> Path:
        return chunk_file(self._graph.folder.caches, fingerprint(self._id), chunk.number)

    def _key(self, chunk: Chunk) -> str:
        return fingerprint(self.shown, chunk.key)

    @cached_method
    def _request(self, chunk: Chunk) -> list[str]:
        graph, formulas, target = self._graph, self.case.layer.formulas, self._file(chunk)
        if stored_key(target) == self._key(chunk) and not graph.force:
            return []
        steps = tuple(frame.step for frame in chunk.frames)
        extracts, after = self._stored.extracts(
            self._side, formulas.fields, formulas.statistics, steps
        )
        files = CaseFiles(self._side.view.spec, None, extracts, {})
        series = Series(formulas.scalar, (), formulas.conditions, (), "plain", (files,))
        taken = series, self.case.is_vector, tuple(map(self._sampled, chunk.frames))
        work = Sample(target, self._key(chunk), self._view, *taken, not graph.force)
        name, needs = f"{self._id}/{chunk.number}", tuple(dict.fromkeys(after))
        return [graph.add(Task(name, self._kind, work, needs, output=self._output))]

    def _sampled(self, frame: Frame) -> Sampled:
        """A statistic stands at the last time that went into it."""
        index = self.case.inputs.case
        step = index.by_name[frame.step]
        if self.case.frames.is_timeless:
            names = (name for reading in self._side.readings for name in reading.steps)
            step = max(map(index.by_name.__getitem__, names), key=lambda each: each.time)
        return Sampled(frame.step, step.time, frame.stamp, fingerprint(self.shown, frame.key))
