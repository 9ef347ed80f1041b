"""Probes, lines, sections, integrals and averages: from what they sample to their outputs."""

from collections import defaultdict
from collections.abc import Sequence

from vizdask.config.campaign.load import CampaignFile
from vizdask.errors import InputError
from vizdask.planning.graph import Graph
from vizdask.planning.plots import words
from vizdask.planning.plots.figures import add_figures, check_plot_names
from vizdask.planning.plots.measured import measured_curves
from vizdask.planning.plots.plot_movies import add_plot_movie
from vizdask.planning.plots.sample_tasks import SampleTasks
from vizdask.planning.plots.sampled import PlotSampling, SampledCase
from vizdask.planning.renders import titles
from vizdask.planning.renders.sampling import Sampling
from vizdask.planning.renders.stored_inputs import StoredInputs
from vizdask.tasks.plotting.specs import MeasuredCurve, PlotStyle


class Plots:
    """First it says what it wants of the store, and then adds its tasks."""

    def __init__(self, graph: Graph, source: CampaignFile) -> None:
        self._graph, self._source, views = graph, source, source.campaign.views
        self.views = [name for name in views if views[name].is_plot and views[name].needs_steps]
        self._cases = {name: defaultdict[str, list[SampledCase]](list) for name in self.views}
        self._baseline: dict[tuple[str, str], SampledCase] = {}
        for name in self.views:
            check_plot_names(source, name, source.campaign.variables_of(name))

    def want(self, sampling: Sampling) -> None:
        plots = PlotSampling(self._source, sampling, self._graph.notes)
        for name in self.views:
            for variable in self._source.campaign.variables_of(name):
                with self._graph.unless_awaited():
                    if found := plots.of(name, variable):
                        self._cases[name][variable].append(found)

    def want_baseline(self, sampling: Sampling) -> None:
        """What it lacks costs only its own curve."""
        plots = PlotSampling(self._source, sampling, [])
        for name in self.views:
            for variable in self._cases[name]:
                try:
                    if found := plots.of(name, variable):
                        self._baseline[name, variable] = found
                except InputError as error:
                    self._graph.warnings.append(
                        f"The baseline is left out of {name}/{variable}. {error}"
                    )

    def add(self, stored: StoredInputs) -> None:
        for name, by_variable in self._cases.items():
            variables = self._source.campaign.variables_of(name)
            probes = self._source.campaign.views[name].probes if len(variables) == 1 else None
            measured = measured_curves(self._source, name, dict.fromkeys(variables, probes or ()))
            for variable, cases in by_variable.items():
                self._add(stored, (name, variable), cases, measured[variable])

    def _add(
        self,
        stored: StoredInputs,
        key: tuple[str, str],
        cases: Sequence[SampledCase],
        measured: Sequence[MeasuredCurve],
    ) -> None:
        graph, first, view = self._graph, cases[0], self._source.campaign.views[key[0]]
        tasks = [
            SampleTasks(graph, stored, key, view, case, titles.case_names(case.inputs)[0])
            for case in cases
        ]
        if baseline := self._baseline.get(key):
            label = words.baseline_label(titles.case_names(first.inputs)[1])
            tasks.append(SampleTasks(graph, stored, key, view, baseline, label, is_baseline=True))
        if len({each.case.is_vector for each in tasks}) > 1 or (first.is_vector and measured):
            cause = "measured data is of a scalar" if measured else "it is a scalar in some cases"
            raise self._source.place("views", key[0]).error(
                f"the integral of '{key[1]}' is a vector, but {cause}. Take a component."
            )
        style = self._style(key, first, measured)
        output = add_figures(graph, key, [each.plotted() for each in tasks], style, first.stage)
        if not add_plot_movie(graph, self._source, output, tasks, style):
            graph.outputs.append(output)

    def _style(
        self, key: tuple[str, str], case: SampledCase, measured: Sequence[MeasuredCurve]
    ) -> PlotStyle:
        campaign, view = self._source.campaign, self._source.campaign.views[key[0]]
        label, units = case.quantity.label, case.quantity.units
        is_si = case.is_foam
        if view.integral:
            label = label.replace("|", "") if case.is_vector else label
            label, units = words.of_integral(view, label, units, is_si)
        title = words.title_of(view, case.layer.view.spec.view)
        how = case.is_vector, is_si, campaign.variables[key[1]].invert and not view.integral
        curves = tuple(measured), tuple(view.probes or ())
        return PlotStyle(view, title, label, units, *how, campaign.size, *curves)
