"""Reading columns of what the solver has logged."""

from contextlib import suppress

import numpy as np

from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import DamagedFileError, NotYetError
from vizdask.sources.remarks import remarks_to
from vizdask.sources.tables import read_history
from vizdask.tasks.plotting.sample_files import Numbers, add_step, aligned, begin, columns_in
from vizdask.tasks.plotting.specs import ReadHistory, Sampled

_ALL = "all"


def read(work: ReadHistory, context: Context) -> None:
    with remarks_to(context.warn):
        if work.matches:
            rows = _side_by_side(work)
        else:
            rows = np.column_stack(read_history(work.files, work.column, work.is_growing))
    with suppress(DamagedFileError):
        copy = ArrayFile(work.target)
        earlier, columns = copy[f"/{_ALL}"], work.matches or [work.column]
        now = aligned(rows[: len(earlier)], columns, columns_in(copy.meta))
        if now.shape != earlier.shape or (now != earlier)[~np.isnan(earlier)].any():
            for receipt in work.receipts:  # their tables may hold the last copy of those rows
                for table in (path for path in receipt.files() if path.suffix == ".csv"):
                    receipt.amend(table, unique=True)
    with write_arrays(work.target) as file:
        begin(file, work.key)
        file.meta.update(history=work.history, column=work.column, case=work.case)
        file.meta.update(matches=work.matches)
        add_step(file, Sampled(_ALL, None, "", work.key), Numbers({"": rows}))


def _side_by_side(work: ReadHistory) -> Array:
    """A column without values stays empty, so that one stray probe does not cost the others."""
    curves = {}
    for number, column in enumerate(work.matches, 1):
        with suppress(NotYetError):
            curves[number] = read_history(work.files, column, work.is_growing)
    times = np.unique(np.concatenate([np.empty(0), *(own for own, _ in curves.values())]))
    rows = np.column_stack([times, np.full((len(times), len(work.matches)), np.nan)])
    for number, (own, values) in curves.items():
        rows[times.searchsorted(own), number] = values
    return rows
