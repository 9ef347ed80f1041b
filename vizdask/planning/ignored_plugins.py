"""Telling of plugins that are never used, since what they add is built in."""

from vizdask._util.plugins import FUNCTIONS, SOURCES, plugins_in
from vizdask.fields.formula import ARGUMENT_COUNTS


def ignored_plugins() -> list[str]:
    """In words. It imports none of them."""
    functions = [each for each in plugins_in(FUNCTIONS) if each.name in ARGUMENT_COUNTS]
    readers = [each for each in plugins_in(SOURCES) if _is_own_ending(each.name)]
    return [
        f"vizdask has its own '{each.name}', so it does not use {each}. Give that another name."
        for each in (*functions, *readers)
    ]


def _is_own_ending(ending: str) -> bool:
    from vizdask.sources.vtk.finding import is_built_in  # slow to import, and few have a reader

    return is_built_in(f"file.{ending}")
