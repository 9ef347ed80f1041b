"""The working folder and imports of a program that uses `vizdask.cluster()`.

Local workers inherit both as they start. A job's script carries them to its workers.
"""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Worker

from vizdask.clusters.dask.tls import TidySecurity

IMPORTS_VARIABLE = "VIZDASK_IMPORTS"
_LIBRARY = Path(os.__file__).parent


@dataclass(frozen=True)
class Program:
    folder: Path
    # Its sys.path, before and after Python's own library.
    first: tuple[Path, ...]
    last: tuple[Path, ...]

    @property
    def imports(self) -> str:
        return json.dumps([self.first, self.last], default=str)

    @property
    def paths(self) -> list[Path]:
        """What a container must show. The root would hide the image."""
        paths = (self.folder, *self.first, *self.last)
        return [path for path in paths if path.name and os.access(path, os.F_OK)]


def this_program(for_container: bool) -> Program:
    """A container has packages of its own, with which the host's must not mix."""
    entries = [_absolute(entry) for entry in sys.path if isinstance(entry, str)]
    if for_container:
        inherited = os.environ.get("PYTHONPATH", "")
        for path in {_absolute(entry) for entry in inherited.split(os.pathsep) if inherited}:
            if path in entries:
                entries.remove(path)  # once, since it may also be the script's folder
    middle = entries.index(_LIBRARY) if _LIBRARY in entries else len(entries)
    first, last = (
        tuple(path for path in part if not (for_container and _is_installed(path)))
        for part in (entries[:middle], entries[middle:])
    )
    return Program(Path.cwd(), first, last)


class ProgramWorker(Worker):
    """It has the program's imports before any preload, plugin or task needs them, and it
    talks to other workers, whose loss must not break its other connections."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # What it has already keeps its place, so that the profile's `setup` can go before that.
        first, last = (
            [entry for entry in part if entry not in sys.path]
            for part in json.loads(os.environ[IMPORTS_VARIABLE])
        )
        sys.path[:] = [*first, *sys.path, *last]
        keys = options["security"]
        options["security"] = TidySecurity(keys.tls_worker_key, keys.tls_worker_cert)
        super().__init__(*arguments, **options)


def _absolute(entry: str) -> Path:
    return Path(os.path.normpath(Path(entry).absolute()))


def _is_installed(path: Path) -> bool:
    is_library = path.is_relative_to(_LIBRARY) or path.match("python3*.zip")
    return is_library or bool({"site-packages", "dist-packages"} & set(path.parts))
