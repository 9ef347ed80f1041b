"""The console and the tables that all terminal output uses."""

from rich import box
from rich.console import Console
from rich.table import Table


def plain_console() -> Console:
    """It takes no text as markup, and breaks no path across lines."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def new_table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, overflow="fold")
    return table
