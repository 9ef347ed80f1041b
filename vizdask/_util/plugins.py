"""Finding what installed packages add. One is imported only when a campaign uses it."""

import functools
import importlib.metadata
import platform
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from vizdask.errors import PluginError, VizdaskError

SOURCES, FUNCTIONS = "vizdask.sources", "vizdask.functions"
_KINDS = {SOURCES: "reader of", FUNCTIONS: "function"}

loaded_packages: dict[str, str] = {}  # with their versions


@dataclass(frozen=True)
class Plugin:
    """It can be unpickled only where the same version is installed."""

    group: str
    name: str
    package: str
    version: str

    def __str__(self) -> str:
        return f"the {_KINDS[self.group]} '{self.name}' from {self.package} {self.version}"

    def __reduce__(self) -> tuple[Any, ...]:
        return as_planned, (self.group, self.name, self.package, self.version)

    def load(self) -> Any:
        try:
            found = _entry_points(self.group)[self.name][self].load()
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"{self} cannot be loaded: {error!r}. Repair or reinstall that package."
            ) from error
        loaded_packages[self.package] = self.version
        return found


def names_in(group: str) -> list[str]:
    """It imports none of them."""
    return list(_entry_points(group))


def plugins_in(group: str) -> list[Plugin]:
    return [plugin for named in _entry_points(group).values() for plugin in named]


def find_plugin(group: str, name: str) -> Plugin | None:
    if len(found := list(_entry_points(group).get(name, ()))) > 1:
        raise PluginError(
            f"Both {found[0]} and {found[1]} are installed. Remove one of the packages."
        )
    return found[0] if found else None


def as_planned(group: str, name: str, package: str, version: str) -> Plugin:
    """In a task. Its error is no `InputError`, which would be held against a step's files."""
    planned, here = Plugin(group, name, package, version), _entry_points(group).get(name, {})
    if planned not in here:
        found = " and ".join(f"has {each.package} {each.version}" for each in here) or "lacks it"
        raise VizdaskError(
            f"the run was planned with {planned}, but the worker on {platform.node()} "
            f"({sys.executable}) {found}. Install the same version for both, or start Python "
            "again if it has just been upgraded."
        )
    return planned


@functools.cache
def _entry_points(group: str) -> dict[str, dict[Plugin, importlib.metadata.EntryPoint]]:
    """Once, since a module that has been imported stays as it is when its package is upgraded."""
    found = defaultdict[str, dict[Plugin, importlib.metadata.EntryPoint]](dict)
    seen = set[str]()
    for package in importlib.metadata.distributions():
        try:
            points = package.entry_points.select(group=group)
        except (ValueError, TypeError):  # another package's damaged metadata
            continue
        if points and package.name not in seen:  # the first on the path hides the others
            seen.add(package.name)
            for point in points:
                found[point.name][Plugin(group, point.name, package.name, package.version)] = point
    return dict(found)
