"""What it would take to repeat a run."""

import importlib.metadata
import platform
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from vizdask import __version__
from vizdask.runs.plan import Plan
from vizdask.yamlfile import Document

_PACKAGES = ("dask", "distributed", "dask-jobqueue", "numpy", "numba", "vtk", "av", "pillow")


def provenance(plan: Plan) -> dict[str, Any]:
    options, source = plan.options, plan.source
    flags = {
        "partition": ",".join(partition.name for partition in plan.sizer.partitions),
        "profiles": options.profiles and options.profiles.absolute(),
        "output": plan.output.root,
        "max-nodes": options.max_nodes,
        "interface": options.interface,
    }
    command = ["vizdask", "run", str(source.document.path.absolute())]
    command += [
        word for name, value in flags.items() if value for word in (f"--{name}", str(value))
    ]
    versions = {"vizdask": __version__, "Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    documents: list[Document] = [source.document]
    documents += [partition.source.document for partition in plan.sizer.partitions]
    return {
        "command": shlex.join(command),
        "host": platform.node(),
        "versions": versions,
        "files": {str(Path(d.path).absolute()): d.text for d in documents if d.text},
    }
