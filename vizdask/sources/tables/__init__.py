"""Tables of numbers: measured data, and the histories that solvers write."""

from vizdask.sources.tables.delimited import column_names, read_columns
from vizdask.sources.tables.history import history_columns, history_files, read_history
from vizdask.sources.tables.last_line import lacks_line_end

__all__ = [
    "column_names",
    "history_columns",
    "history_files",
    "lacks_line_end",
    "read_columns",
    "read_history",
]
