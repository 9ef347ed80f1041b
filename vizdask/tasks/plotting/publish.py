"""Writing an output's tables and plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vizdask.clusters.worker.slot import Context
from vizdask.config.units import listed
from vizdask.errors import InputError
from vizdask.fields.signals import FEWEST_SAMPLES
from vizdask.outputs.tables import write_table
from vizdask.store.ownership import publishing
from vizdask.tasks.plotting import topics
from vizdask.tasks.plotting.sample_files import Samples
from vizdask.tasks.plotting.specs import PlotStyle, Publish, Topic

_MOST_PROBLEMS = 10


def publish(work: Publish, context: Context) -> None:
    """What is sound is written even if some steps are not. The next run then tries again."""
    cases = list(map(Samples, work.cases))
    problems = list(dict.fromkeys(why for case in cases for why in case.problems()))
    for file, topic in work.files.items() if any(case.times for case in cases) else ():
        context.progress(file.name)
        with publishing(file, "incomplete" if problems else work.key, work.receipt) as draft:
            (_table if file.suffix == ".csv" else _plot)(draft, topic, cases, work)
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        raise InputError(
            "\n".join([*problems[:_MOST_PROBLEMS], *[f"And {more} more."] * (more > 0)])
        )
    for case in cases if work.is_final else ():
        for why in filter(None, [_why_blank(case, work.style), _why_empty(case, work.style)]):
            context.warn(f"{next(iter(work.files)).with_suffix('')}: {why}")


def _why_blank(case: Samples, style: PlotStyle) -> str | None:
    """It is said here, since a history that has stopped growing is not read again."""
    if not (style.view.history and style.names):
        return None
    (rows,) = case.blocks("")
    columns = zip(case.columns(), rows.T[1:], strict=True)
    if not (blank := listed([f"'{name}'" for name, own in columns if np.isnan(own).all()])):
        return None
    return f"{case.label} has no values of {blank}. A probe outside the mesh never has any."


def _why_empty(case: Samples, style: PlotStyle) -> str | None:
    if style.view.history:
        if not len(rows := topics.over_time(case, style)):
            why = f"'times' leaves nothing of the history of {case.label}. Widen it."
            return why if any(map(len, case.blocks(""))) else None
        if style.view.mean_from is not None and style.view.mean_from >= (end := rows[-1, 0]):
            return f"{case.label} ends at t = {end:g}, so it has no mean. Lower 'mean_from'."
    if style.view.spectrum and not len(topics.spectrum_of(case, style)):
        needs = f"{FEWEST_SAMPLES} steps or more without a gap"
        return f"a spectrum needs {needs}, so that of {case.label} is empty."
    return None


def _table(path: Path, topic: Topic, cases: Sequence[Samples], work: Publish) -> None:
    columns = ["case"] * work.names_cases + topics.columns_of(topic, work.style)
    if not work.names_cases:
        cases = [case for case in cases if case.is_baseline == (topic == "-baseline")]
    blocks = [
        (case.label if work.names_cases else None, topics.rows_of(topic, case, work.style))
        for case in cases
    ]
    write_table(path, columns, blocks)


def _plot(path: Path, topic: Topic, cases: Sequence[Samples], work: Publish) -> None:
    from vizdask.outputs.plots import write_plot  # Matplotlib is slow to import
    from vizdask.tasks.plotting.layouts import plot_of

    write_plot(path, plot_of(topic, cases, work.style), work.style.size)
