"""Reading columns of what the solver has logged."""

from contextlib import suppress

import numpy as np

from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import DamagedFileError, NotYetError
from vizdask.sources.remarks import remarks_to
from vizdask.sources.tables import history_columns, read_history
from vizdask.tasks.plotting.sample_files import Numbers, add_step, begin
from vizdask.tasks.plotting.specs import ReadHistory, Sampled

_ALL = "all"


def read(work: ReadHistory, context: Context) -> None:
    with remarks_to(context.warn):
        if work.matches:
            rows = _side_by_side(work, context)
        else:
            rows = np.column_stack(read_history(work.files, work.column, work.is_growing))
    with suppress(DamagedFileError):
        earlier = ArrayFile(work.target)[f"/{_ALL}"]
        now, is_known = rows[: len(earlier)], ~np.isnan(earlier)
        if now.shape != earlier.shape or (now != earlier)[is_known].any():
            for receipt in work.receipts:  # their tables may hold the last copy of those rows
                for table in (path for path in receipt.files() if path.suffix == ".csv"):
                    receipt.amend(table, unique=True)
    with write_arrays(work.target) as file:
        begin(file, work.key)
        file.meta.update(history=work.history, column=work.column, case=work.case)
        file.meta.update(matches=work.matches)
        add_step(file, Sampled(_ALL, None, "", work.key), Numbers({"": rows}))


def _side_by_side(work: ReadHistory, context: Context) -> Array:
    """A column without values stays empty, so that one stray probe does not cost the others."""
    known, curves = history_columns(work.files, work.is_growing), {}
    for number, column in enumerate(work.matches, 1):
        try:
            if column in known:  # it may be another case's
                curves[number] = read_history(work.files, column, work.is_growing)
        except NotYetError as error:
            if not work.is_growing:
                context.warn(str(error))
    times = np.unique(np.concatenate([np.empty(0), *(own for own, _ in curves.values())]))
    rows = np.column_stack([times, np.full((len(times), len(work.matches)), np.nan)])
    for number, (own, values) in curves.items():
        rows[times.searchsorted(own), number] = values
    return rows
