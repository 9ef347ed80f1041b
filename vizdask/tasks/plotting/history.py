"""Reading one column of what the solver has logged."""

from contextlib import suppress

import numpy as np

from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask.clusters.worker.slot import Context
from vizdask.errors import DamagedFileError
from vizdask.sources.remarks import remarks_to
from vizdask.sources.tables import read_history
from vizdask.tasks.plotting.sample_files import Numbers, add_step, begin
from vizdask.tasks.plotting.specs import ReadHistory, Sampled

_ALL = "all"


def read(work: ReadHistory, context: Context) -> None:
    with remarks_to(context.warn):
        rows = np.column_stack(read_history(work.files, work.column, work.is_growing))
    with suppress(DamagedFileError):
        earlier = ArrayFile(work.target)[f"/{_ALL}"]
        if not np.array_equal(earlier, rows[: len(earlier)], equal_nan=True):
            for receipt in work.receipts:  # their tables may hold the last copy of those rows
                for table in (path for path in receipt.files() if path.suffix == ".csv"):
                    receipt.amend(table, unique=True)
    with write_arrays(work.target) as file:
        begin(file, work.key)
        file.meta.update(history=work.history, column=work.column, case=work.case)
        add_step(file, Sampled(_ALL, None, "", work.key), Numbers({"": rows}))
