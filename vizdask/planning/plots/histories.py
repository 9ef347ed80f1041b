"""The tasks of `history` views. They need none of the case's steps."""

import functools
import glob
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from vizdask._util.arrayfile import ArrayFile
from vizdask._util.files import fingerprint, stamp
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.validation import file_name_for
from vizdask.errors import DamagedFileError, InputError, NotYetError, Place, suggest
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import has_only_start_conditions, prefix_of
from vizdask.planning.graph import Graph
from vizdask.planning.plots.figures import PlottedCase, add_figures, check_plot_names
from vizdask.planning.plots.measured import measured_curves
from vizdask.planning.plots.words import baseline_label, clock_of
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import Task
from vizdask.sources import open_case
from vizdask.sources.openfoam.case import is_foam
from vizdask.sources.tables import history_columns, history_files, lacks_line_end
from vizdask.store.places import Location
from vizdask.tasks.plotting.sample_files import SUFFIX, columns_in, stored_key
from vizdask.tasks.plotting.specs import CaseSamples, Clock, MeasuredCurve, PlotStyle, ReadHistory

_MOST_COLUMNS = 100  # that get a plot each without being named


class _Logged(NamedTuple):
    """One case's history."""

    name: str
    label: str
    path: Path | None
    files: Sequence[Path]  # none if only an earlier run's copy is left
    columns: Sequence[str]
    is_baseline: bool
    clock: Clock


def add_history(graph: Graph, source: CampaignFile, name: str) -> None:
    campaign, view, cases = source.campaign, source.campaign.views[name], list[_Logged]()
    for case, path in campaign.named_cases().items():
        folder = source.resolve(path) if path else None
        with graph.unless_awaited():
            try:
                cases.append(_find(graph, source, name, case, folder))
            except NotYetError:
                if graph.following or not (folder and _is_unstarted(folder)):
                    raise
                graph.warnings.append(f"'{name}' is left out, as {folder} has yet to be solved.")
    if not cases:
        return
    patterns = [each for each in view.columns or () if "*" in each and each not in cases[0].columns]
    columns, matches = _columns(source, name, cases, patterns), dict[str, tuple[str, ...]]()
    check_plot_names(source, name, list(columns))
    for column in columns.values():
        with graph.unless_awaited():
            matches[column] = _matches(graph, source, name, column, patterns, cases)
    cases += _baseline(graph, source, name, cases)
    measured: Mapping[str, list[MeasuredCurve]] = {}
    # Measured data may name the columns of a pattern that is still awaited.
    with nullcontext() if matches.keys() >= {*patterns} else suppress(InputError):
        measured = measured_curves(source, name, {c: matches.get(c, ()) for c in columns.values()})
    span = campaign.times.model_copy(update={"every": 1, "last": None})
    history = view.history or ""
    for variable, column in (each for each in columns.items() if each[1] in matches):
        output, names = (name, variable), matches[column]
        own = [case for case in cases if {*case.columns} & {*(names or [column])}]
        plotted = [_plotted(graph, output, history, column, names, case) for case in own]
        words = history, variable if names else column, "", False, False, False
        style = PlotStyle(view, *words, campaign.size, tuple(measured.get(column, ())), names, span)
        graph.outputs.append(add_figures(graph, output, plotted, style, "base"))


def _find(
    graph: Graph,
    source: CampaignFile,
    name: str,
    case: str,
    path: Path | None,
    is_baseline: bool = False,
) -> _Logged:
    history, place = (
        source.campaign.views[name].history or "",
        source.place("views", name, "history"),
    )
    label = case or (path.name if path else "")
    # A file beside the campaign would pass for the history of every case.
    folder = path if path and (case or is_baseline) else source.folder
    clock = _clock(history, path)
    try:
        files = history_files(history, path, folder)
        if not (columns := history_columns(files, graph.is_provisional)):
            raise Place(files[-1]).not_yet("It has no rows of numbers.")
        return _Logged(case, label, path, files, columns, is_baseline, clock)
    except NotYetError as error:
        pattern = _copy_of(graph, (name, "*"), case, is_baseline)
        if path and not path.exists() and (kept := _copies(graph, pattern, history, path)):
            graph.warnings.append(f"{path} is gone, so its history is drawn as it was last read.")
            return _Logged(case, label, path, (), kept, is_baseline, clock)
        if path and not path.exists() and not glob.has_magic(path.name):
            keys = ("baseline",) if is_baseline else ("cases", case) if case else ("case",)
            raise source.place(*keys).not_yet(
                f"{path} does not exist, and no earlier run has read its history '{history}'. "
                "Check the path."
            ) from None
        raise place.not_yet(str(error)) from None
    except InputError as error:
        raise place.error(str(error)) from None


def _is_unstarted(case: Path) -> bool:
    with suppress(InputError):
        return has_only_start_conditions(case, open_case(case, ()).steps())
    return False


def _clock(history: str, case: Path | None) -> Clock:
    """Only OpenFOAM has function objects. A CSV file may count otherwise than its case."""
    ending = Path(history).suffix.lower()
    return clock_of(None if ending == ".csv" else case, not ending or bool(case and is_foam(case)))


def _baseline(
    graph: Graph, source: CampaignFile, name: str, cases: Sequence[_Logged]
) -> list[_Logged]:
    given = source.campaign.baseline
    if not given or (path := source.resolve(given)) in (case.path for case in cases):
        return []
    try:
        found = _find(graph, source, name, "", path, is_baseline=True)
    except InputError as error:
        graph.warnings.append(f"The baseline is left out of '{name}'. {error}")
        return []
    return [found._replace(label=baseline_label(found.label))]


def _columns(
    source: CampaignFile, name: str, cases: Sequence[_Logged], patterns: Sequence[str]
) -> dict[str, str]:
    """By the names of their files."""
    given, named = source.campaign.views[name].columns, dict[str, str]()
    if not given and len(cases[0].columns) > _MOST_COLUMNS:
        raise source.place("views", name, "history").error(
            f"it has more than {_MOST_COLUMNS} columns. Choose some with 'columns'."
        )
    for column in dict.fromkeys(given or cases[0].columns):
        bare = re.sub(r"^\*_|_?\*", "", column) or "all"
        variable = file_name_for(bare if column in patterns else column)
        while variable in named:
            variable += "_"
        named[variable] = column
    return named


def _matches(
    graph: Graph,
    source: CampaignFile,
    name: str,
    column: str,
    patterns: Sequence[str],
    cases: Sequence[_Logged],
) -> tuple[str, ...]:
    """The columns that a pattern stands for, and none for a plain name."""
    given, found = source.campaign.views[name].columns or cases[0].columns, list[str]()
    for case in cases:
        fitting = [c for c in case.columns if _first_fit(c, [column])] if column in patterns else []
        own = [c for c in fitting if _first_fit(c, patterns) == column]
        if not own and (column in patterns or column not in case.columns):
            where = case.files[-1] if case.files else f"what was read of {case.path}"
            cause = f"{where} has no column '{column}'. {suggest(column, case.columns)}"
            if fitting:
                earlier = _first_fit(fitting[0], patterns)
                cause = (
                    f"each column of {where} that fits '{column}' belongs to an earlier pattern. "
                    f"Put it before '{earlier}'."
                )
            place = source.place("views", name, "columns", given.index(column))
            is_overdue = "mean" not in column.lower()  # solvers begin to average later
            raise place.not_yet(cause, is_overdue) if graph.following else place.error(cause)
        found += own
    return tuple(dict.fromkeys(found))


def _first_fit(column: str, patterns: Sequence[str]) -> str | None:
    """So that `p_rgh_*` can keep its columns from a later `p_*`."""
    return next((p for p in patterns if fnmatchcase(column, re.sub(r"[\[?]", r"[\g<0>]", p))), None)


def _copy_of(graph: Graph, key: tuple[str, str], case: str, is_baseline: bool) -> Path:
    """It lies beside the receipts, since it is no cache once the case is gone."""
    folder = graph.folder.receipts(prefix_of(case) + key[0], key[1])
    return folder / f"{'baseline' if is_baseline else 'history'}{SUFFIX}"


def _copies(graph: Graph, pattern: Path, history: str, case: Path) -> list[str]:
    """The columns that earlier runs have read, of this very history and case."""
    place, columns = Location.of(case, graph.folder.root), []
    for file in sorted(pattern.parents[1].glob(f"*/{pattern.name}")):
        with suppress(DamagedFileError):
            meta = ArrayFile(file).meta
            if meta.get("history") == history and place.is_same(Location(*meta["case"])):
                columns += columns_in(meta)
    return columns


def _plotted(
    graph: Graph,
    output: tuple[str, str],
    history: str,
    column: str,
    names: Sequence[str],
    case: _Logged,
) -> PlottedCase:
    """A case's copy has only its own columns, so it still serves when other cases bring more."""
    target = _copy_of(graph, output, case.name, case.is_baseline)
    matches = [each for each in case.columns if each in names]
    kept = columns_in(ArrayFile(target).meta) if not case.files and target.exists() else []
    if not (case.files or ({*matches} <= {*kept} if names else kept == [column])):
        raise InputError(
            f"{case.path} is gone, and its history was not read as '{column}'. "
            f"Give the view '{output[0]}' the columns that it had."
        )
    place = Location.of(case.path or graph.folder.root, graph.folder.root)
    stamps = [(file.name, stamp(file)) for file in case.files]
    # A last line without its end is read only once the solver has ended.
    ending = [graph.is_provisional] * any(map(lacks_line_end, case.files))
    key = fingerprint(history, column, place.relative, stamps, *ending, *matches)
    key = key if case.files else stored_key(target) or ""
    size = sum(found[0] for _, found in stamps if found)
    own = Output(graph.folder, prefix_of(case.name) + output[0], output[1])
    kind = graph.kind("sample", output[1], "base", estimates.for_history(size), own.name)

    @functools.cache
    def request() -> list[str]:
        if not case.files or (stored_key(target) == key and not graph.force):
            return []
        receipts = own.figures_receipt(), Output(graph.folder, *output).figures_receipt()
        what = target, key, tuple(case.files), history, column, place, receipts
        work = ReadHistory(*what, graph.is_provisional, tuple(matches))
        return [graph.add(Task(f"{own.name}/{target.stem}", kind, work, output=own.key))]

    samples = CaseSamples(case.label, (target,), case.is_baseline, clock=case.clock)
    return PlottedCase(case.name, samples, key, Basis(case.path), request)
