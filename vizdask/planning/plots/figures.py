"""Which tables and plots a variable has on a view, and the tasks that write them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vizdask._util.files import fingerprint, stamp
from vizdask.config.campaign.load import OUR_NAMES, CampaignFile
from vizdask.config.campaign.view import View
from vizdask.config.validation import StageName
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import prefix_of
from vizdask.planning.graph import Graph
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import Task
from vizdask.tasks.plotting.specs import CaseSamples, PlotStyle, Publish, Topic

# Raise this when the same extracts would give other numbers or plots.
PLOT_VERSION = 1
# Raise this instead if only tables and still plots change: samples and movies are then kept.
_FIGURE_VERSION = 4


class PlottedCase(NamedTuple):
    name: str  # empty for a lone case, and for the baseline
    samples: CaseSamples
    key: str  # of all its numbers
    basis: Basis
    request: Callable[[], Sequence[str]]  # adds the tasks that take them, and returns those
    first_chunk: int = 0


def add_figures(
    graph: Graph,
    key: tuple[str, str],
    cases: Sequence[PlottedCase],
    style: PlotStyle,
    stage: StageName,
) -> Output:
    """Returns the output that has the plots, which it leaves to the caller to list.

    Each of several cases also has one of its own, with its tables.
    """
    (view, variable), topics = key, _topics(style.view, style.has_mean)
    tables = {f"{topic}.csv": topic for topic in topics}
    plots = {f"{topic}.png": topic for topic in topics if topic != "-mean"}
    for case in (case for case in cases if case.name):
        own = Output(graph.folder, prefix_of(case.name) + view, variable, stage, case.basis)
        _publish(graph, own, tables, [case], replace(style, measured=()), names_cases=False)
        graph.outputs.append(own)
    is_lone = not cases[0].name
    if is_lone and len(cases) > 1:
        tables["-baseline.csv"] = "-baseline"
    readings = [reading for case in cases for reading in case.basis.readings]
    basis = Basis(cases[0].basis.case if is_lone else None, readings)
    shared = Output(graph.folder, view, variable, stage, basis)
    _publish(graph, shared, plots | tables, cases, style, names_cases=not is_lone)
    return shared


def style_key(style: PlotStyle) -> str:
    views = (each and each.model_dump(exclude_defaults=True) for each in (style.view, style.span))
    files = [stamp(curve.file) for curve in style.measured]
    curves = [replace(curve, file=Path()) for curve in style.measured]  # the folder may move
    rest = vars(style) | dict(zip(("view", "span"), views, strict=True), measured=curves)
    return fingerprint(PLOT_VERSION, rest, files)


def check_plot_names(source: CampaignFile, name: str, variables: Sequence[str]) -> None:
    """With several cases, the plots that they share lie beside their folders."""
    if name in (source.campaign.cases or ()) or name in OUR_NAMES:
        raise source.place("views", name).error(
            f"'{name}' is also the name of a case or of a file of ours. Rename the view."
        )
    view = source.campaign.views[name]
    topics = [*_topics(view, has_mean=bool(view.history)), "-baseline"]
    stems = [variable + topic for variable in variables for topic in topics if topic]
    files = {stem + ending for stem in (*variables, *stems) for ending in (".csv", ".png")}
    for variable in (files | set(stems)).intersection(variables):
        raise source.place("views", name).error(
            f"'{variable}' is also the name of another variable's table or plot. Rename it."
        )


def _topics(view: View, has_mean: bool) -> list[Topic]:
    wanted: dict[Topic, object] = {"": True, "-along": view.domain and view.along}
    wanted |= {"-spectrum": view.spectrum, "-mean": has_mean}
    return [topic for topic in wanted if wanted[topic]]


def _publish(
    graph: Graph,
    output: Output,
    endings: dict[str, Topic],
    cases: Sequence[PlottedCase],
    style: PlotStyle,
    names_cases: bool,
) -> None:
    files = {output.movie.with_name(output.variable + e): topic for e, topic in endings.items()}
    output.figures, output.first_chunk = list(files), max(case.first_chunk for case in cases)
    shown = [[case.key, case.samples.label] for case in cases]
    key = fingerprint(_FIGURE_VERSION, shown, style_key(style), names_cases, graph.is_provisional)
    estimate = estimates.for_plot(style.size[0] * style.size[1])
    kind = graph.kind("table", output.variable, output.stage, estimate, output.name)
    receipt = output.figures_receipt()
    why = {file: "forced" if graph.force else receipt.why_not(file, key) for file in files}
    if not (missing := {file: topic for file, topic in files.items() if why[file]}):
        return
    output.reasons.update(filter(None, why.values()))
    output.to_write.update(missing)
    samples, after = tuple(c.samples for c in cases), tuple(t for c in cases for t in c.request())
    how = style, names_cases, not graph.is_provisional
    work = Publish(output.figures_receipt(), key, missing, samples, *how)
    graph.add(Task(f"{output.name}/table", kind, work, after, output=output.key))
