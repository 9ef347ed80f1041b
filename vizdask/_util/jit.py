"""The compiler for loops over arrays, and its cache on disk.

Each kind of CPU has a folder of its own: Numba's index is not safe from unlike writers.
"""

import fcntl
import functools
import os
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from vizdask._util.files import fingerprint, stamp

Function = TypeVar("Function", bound=Callable[..., Any])

_PATIENCE_S = 60  # the holder of a lock may be suspended, or on a node that has died
_compiling = threading.RLock()


def kernel(function: Function) -> Function:
    """Compiles a loop to machine code that runs without the GIL."""
    return _compiled(function, counts_references=True)


def inner_kernel(function: Function) -> Function:
    """Likewise, for one that makes no array, and so need not count its references to any.

    Counting costs a few nanoseconds for each slice, and far more if threads share the array.
    """
    return _compiled(function, counts_references=False)


def _compiled(function: Function, counts_references: bool) -> Function:
    import numba  # slow to import, and planning needs no kernel

    folder, theirs = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or "")
    try:
        compiled = numba.njit(
            nogil=True, cache=bool(folder), error_model="numpy", _nrt=counts_references
        )(function)
    finally:
        numba.config.CACHE_DIR = theirs
    load_or_compile, stamps = compiled.compile, _stamps(function.__module__)

    def compile_once(signature: object) -> object:
        assert folder
        name = fingerprint(stamps, function.__code__.co_filename, function.__name__, str(signature))
        with _compiling, _first_come(folder / f"{name}.done"):
            return load_or_compile(signature)

    if folder:
        compiled.compile, compiled._cache._cache_file._source_stamp = compile_once, stamps
        _load_without_the_compiler(compiled._cache)
    return cast(Function, compiled)


@functools.cache
def _stamps(name: str) -> tuple[tuple[int, int], ...]:
    """Of a module's file, of the constants that it imports, and likewise of the modules that it
    imports or takes kernels from.

    All that is compiled into its kernels, yet Numba would notice only changes to its own file.
    """
    module, package = sys.modules[name], name.partition(".")[0]
    found = {stamp(Path(module.__file__ or "")) or (0, 0)}
    for key, value in list(vars(module).items()):
        if isinstance(value, ModuleType):
            other = "" if "__path__" in vars(value) else value.__name__
        else:
            other = value.__module__ if hasattr(value, "py_func") else ""
        if other != name and other.partition(".")[0] == package:
            found.update(_stamps(other))
        elif not key.startswith("_") and (constant := _as_constant(value)) is not None:
            text = f"{key} {constant}".encode()
            found.add((len(text), zlib.crc32(text)))
    return tuple(sorted(found))


def _as_constant(value: Any) -> str | None:
    """As text, if a kernel could hold it. A constant does not tell which file it is from."""
    if isinstance(value, tuple):
        return str([*map(_as_constant, value)])
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype} {value.tolist()}"
    if isinstance(value, type):
        return str(value._fields) if hasattr(value, "_fields") else None
    return repr(value) if isinstance(value, int | float | complex | str | bytes) else None


def _load_without_the_compiler(cache: Any) -> None:
    """Before it looks into its cache, Numba imports all that it could compile. That is a quarter
    of a task process's start, and machine code needs only the runtime.
    """
    load = cache.load_overload

    def load_overload(signature: object, context: Any) -> object:
        from numba.core.runtime import rtsys

        rtsys.initialize(context)
        context.refresh = lambda: None
        try:
            return load(signature, context)
        finally:
            del context.refresh

    cache.load_overload = load_overload


@functools.cache
def _cache_folder() -> Path | None:
    """None if nothing can be written."""
    import numba
    from llvmlite import binding

    cpu = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES") or binding.get_host_cpu_features().flatten()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    parents = [
        os.environ.get("NUMBA_CACHE_DIR"),
        f"{Path(__file__).parents[1]}/__pycache__/kernels",
        f"{home}/vizdask/kernels",
        os.environ.get("VIZDASK_SCRATCH"),
    ]
    for parent in filter(None, parents):
        folder = Path(parent, f"{cpu}-{fingerprint(features, numba.__version__)[:12]}")
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


@contextmanager
def _first_come(marker: Path) -> Iterator[None]:
    """One process at a time, until one has got through. Without locks, all go at once."""
    with ExitStack() as stack:
        is_done, deadline = (stamp(marker) or (0, 0))[0] > 0, time.monotonic() + _PATIENCE_S
        with suppress(OSError):
            file = None if is_done else stack.enter_context(marker.open("ab", buffering=0))
            while file and time.monotonic() < deadline and not _locked(file.fileno()):
                time.sleep(0.05)
        yield
        if not is_done:
            with suppress(OSError):
                marker.write_text("done")


def _locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
