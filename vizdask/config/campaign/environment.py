"""Filling in `$NAME`, in each key of a campaign that holds a path."""

import glob
from collections.abc import Iterator
from typing import Any

from vizdask.config.paths import expand_variables
from vizdask.config.yamlfile import Document, Keys
from vizdask.errors import InputError

_PATHS = [
    *("case", "cases", "cases.*", "baseline", "output", "notify.0"),
    *("cases.*.case", "baseline.case"),
    *(
        "cameras.*",
        "views.*.camera",
        "views.*.camera.path.*",
        "variables.*.cmap",
        "variables.*.delta_cmap",
    ),
    *("views.*.inputs", "views.*.inputs.*", "views.*.paraview.state", "views.*.paraview.script"),
    *("views.*.history", "views.*.measured", "views.*.measured.*", "views.*.measured.*.file"),
]


def expand_paths(document: Document) -> None:
    folder = document.path.absolute().parent
    for pattern in _PATHS:
        for holder, keys in _texts(document.data, pattern.split("."), ()):
            if keys in document.literal:
                continue
            quote = glob.escape if "inputs" in pattern else str
            try:
                holder[keys[-1]] = expand_variables(holder[keys[-1]], folder, quote)
            except ValueError as error:
                raise InputError(f"{document.heading(keys)}: {error}") from None


def _texts(holder: Any, pattern: list[str], keys: Keys) -> Iterator[tuple[Any, Keys]]:
    if not isinstance(holder, dict | list):
        return
    for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if pattern[0] not in ("*", str(key)):
            continue
        if pattern[1:]:
            yield from _texts(value, pattern[1:], (*keys, key))
        elif isinstance(value, str) and "$" in value:
            yield holder, (*keys, key)
