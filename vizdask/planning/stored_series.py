"""One variable on one shape of an output folder, planned from its store alone."""

from dataclasses import replace
from typing import NamedTuple

from vizdask.config.campaign.load import CampaignFile, campaign_in
from vizdask.config.yamlfile import Document
from vizdask.errors import InputError, NotYetError, suggest
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.inputs import Inputs, stored_inputs
from vizdask.planning.defaults import with_defaults, with_mirrors
from vizdask.planning.extraction.store_tasks import Extraction
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.layers import LayerSource, layers_of
from vizdask.planning.renders.looks import Coloured
from vizdask.planning.renders.sampling import NO_PICTURE, Sampling
from vizdask.planning.renders.stored_inputs import StoredInputs
from vizdask.planning.renders.views import Views
from vizdask.store.contents import Contents
from vizdask.store.manifest import Manifest
from vizdask.store.paths import OutputFolder
from vizdask.tasks.drawing.specs import CaseFiles, Look, Series


class SeriesRequest(NamedTuple):
    view: str
    variable: str
    case: str | None
    layer: int | None


class StoredFrame(NamedTuple):
    time: float
    step: str
    plane: int


class StoredSeries(NamedTuple):
    series: Series
    frames: list[StoredFrame]
    components: int


def stored_series(
    folder: OutputFolder, contents: Contents, request: SeriesRequest, graph: Graph
) -> StoredSeries:
    """The graph gets a task for each statistic that its caches lack."""
    _check_view(folder, contents, request.view)
    manifest, cases = Manifest(folder.extracts), contents["cases"]
    key = _chosen_case(folder, contents, request.case)
    source = campaign_in(Document(folder.contents, contents["campaign"], is_file=False))

    def opened(key: str) -> Inputs:
        if not (record := manifest.cases.get(cases[key]["id"])):
            raise NotYetError(f"The store has nothing of '{key}'.")
        return stored_inputs(source, manifest, record, cases[key]["constants"])

    try:
        inputs = opened(key)
        if not (source.campaign.views and source.campaign.variables):
            source = with_defaults(source, opened(next(iter(cases))), [])
        if found := _plan(with_mirrors(source), inputs, manifest, request, graph):
            return found
    except NotYetError:  # its words would blame the case, which is not looked at
        pass
    raise _not_stored(folder, contents, request, key)


def _check_view(folder: OutputFolder, contents: Contents, view: str) -> None:
    every = {output["view"] for output in contents["outputs"]}
    shapes = contents["campaign"].get("views", every)
    if view in every and view not in shapes:
        paths = [p for each in contents["outputs"] if each["view"] == view for p in each["paths"]]
        table = next((path for path in paths if path.endswith(".csv")), None)
        cause = (
            f"is a plot, whose numbers are in tables such as {folder.root / table}"
            if table
            else f"is a command or a ParaView view, so {folder.root} has no shape of it"
        )
        others = f" Or name another view. {suggest('', shapes)}" * bool(shapes)
        raise InputError(f"'{view}' {cause}. Its files are under 'outputs'.{others}")
    if view not in shapes:
        raise InputError(f"{folder.root} has no view '{view}'. {suggest(str(view), shapes)}")


def _chosen_case(folder: OutputFolder, contents: Contents, case: str | None) -> str:
    drawn = list(dict.fromkeys(key for output in contents["outputs"] for key in output["cases"]))
    if case is None and len(drawn) != 1:
        raise InputError(f"{folder.root} has several cases. Give 'case'. {suggest('', drawn)}")
    if (key := drawn[0] if case is None else case) not in (known := contents["cases"]):
        raise InputError(f"{folder.root} has no case '{key}'. {suggest(key, known)}")
    return key


def _plan(
    source: CampaignFile, inputs: Inputs, manifest: Manifest, request: SeriesRequest, graph: Graph
) -> StoredSeries | None:
    _check_variable(source, request.variable)
    given, wanted = _chosen_layer(source, request), Wanted()
    sampling = Sampling(source, inputs, Views(source, manifest), wanted, graph)
    layer, resolver = given.layer, sampling.looks.resolver(given.layer.particles or "")
    if why := sampling.looks.why_not(given, request.variable):
        raise InputError(f"{why}. Name another variable.")
    quantity = replace(resolver.quantity(request.variable), streaks=None)
    conditions = resolver.conditions(layer.only, given.place("only")) if layer.only else []
    formulas = Formulas.of(quantity, conditions, None, copies_of(layer), inputs.case)
    layers = [Coloured(given, Look("shape", 0), formulas)]
    sampled = sampling.of(request.view, request.variable, layers, NO_PICTURE, "base")
    graph.warnings += graph.lacking.warnings()
    if not sampled:
        return None
    formulas, (side,) = sampled.layers[0].formulas, sampled.layers[0].sides
    stored = StoredInputs(graph, wanted, Extraction(graph, manifest, wanted))
    steps = side.among(sampled.frames.steps(0))
    extracts, _ = stored.extracts(side, formulas.fields, formulas.statistics, steps)
    files = CaseFiles(side.view.spec, None, extracts, {})
    shown = [(f.step, f.layer if layer.sweep else 0) for f in sampled.frames.frames]
    frames = [StoredFrame(extracts.times[s], s, n) for s, n in dict.fromkeys(shown) if s in steps]
    sizes = {field: inputs.case.components(field) for field in quantity.scalar.all_fields}
    series = Series(*formulas.shown, "plain", (files,))
    return StoredSeries(series, frames, quantity.scalar.components(sizes))


def _check_variable(source: CampaignFile, name: str) -> None:
    if (variable := source.campaign.variables.get(name)) and variable.needs_baseline:
        raise InputError(
            f"'{name}' sets two cases against each other pixel by pixel, so it has no values on a "
            f"shape. Take '{variable.delta or variable.compare}' of each, with case=\"baseline\" "
            "for the baseline."
        )


def _chosen_layer(source: CampaignFile, request: SeriesRequest) -> LayerSource:
    """The one that is asked for, or else the one that shows the variable."""
    shapes = (e for e in layers_of(source, request.view) if e.role in ("shape", "arrows"))
    by_number = {int(each.keys[-1]) if each.keys else 0: each for each in shapes}
    showing = [n for n, each in by_number.items() if each.layer.color in (None, request.variable)]
    numbers = (showing or list(by_number)) if request.layer is None else [request.layer]
    if len(numbers) != 1 or numbers[0] not in by_number:
        kinds = ", ".join(f"{number} ({each.layer.kind})" for number, each in by_number.items())
        raise InputError(f"Give 'layer', which in '{request.view}' is one of: {kinds}.")
    return replace(by_number[numbers[0]], role="shape")


def _not_stored(
    folder: OutputFolder, contents: Contents, request: SeriesRequest, case: str
) -> InputError:
    drawn = [output["variable"] for output in contents["outputs"] if output["view"] == request.view]
    start = f"{folder.root} has no values of '{request.variable}' on '{request.view}' for '{case}'."
    if request.variable in drawn:
        return InputError(f"{start} Run its campaign again, with that variable on that layer.")
    return InputError(f"{start} {suggest(str(request.variable), drawn)}")
