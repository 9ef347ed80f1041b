"""A child process that opens files first, because a damaged one can crash or hang VTK."""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from vizdask._util.files import fingerprint, published, stamp
from vizdask.errors import DamagedFileError, InputError
from vizdask.sources.remarks import remark, remarks_to
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of

Answer = TypeVar("Answer")

# What a sound file may take: a fixed part, and a part for each of its bytes.
PATIENCE_S, _BYTES_PER_S = 30, 1 << 20
_MEMORY_BYTES, _MEMORY_PER_BYTE = 2 << 30, 100
_LARGE_BYTES = 64 << 20  # the answers for larger files are kept on disk

_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}  # by the parent's id: a fork needs its own


def size_of(data_file: DataFile) -> int:
    files = format_of(data_file.path).files(data_file, None)
    return sum(size for size, _ in filter(None, map(stamp, files)))


def ask(
    question: Callable[[DataFile], Answer], data_file: DataFile, is_brief: bool = False
) -> Answer:
    """A brief question loads little of a file, so its answer is not worth keeping."""
    size = size_of(data_file)
    kept = _cache_file(question, data_file) if size > _LARGE_BYTES and not is_brief else None
    reply = None
    if kept:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            reply = pickle.loads(kept.read_bytes())
    if reply is None:
        with _lock:
            reply = _exchange(question, data_file, size)
            if kept or isinstance(reply[0], InputError):  # it may be swollen, or corrupted
                _dismiss()
        if kept and not isinstance(reply[0], InputError):
            with suppress(OSError), published(kept) as temporary:
                temporary.write_bytes(pickle.dumps(reply))
    answer, remarks = reply
    if isinstance(answer, InputError):
        raise answer
    for message in remarks:
        remark(message)
    return cast(Answer, answer)


def _cache_file(question: Callable[[DataFile], object], data_file: DataFile) -> Path:
    format = format_of(data_file.path)
    files = [*format.files(data_file, None), *sorted(Path(__file__).parent.rglob("*.py"))]
    stamps = [*map(stamp, files), format.plugin]
    name = fingerprint(pickle.dumps(question), data_file, Path.cwd(), stamps)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "vizdask" / "surveys" / name


def _exchange(question: Callable[[DataFile], object], data_file: DataFile, size: int) -> Any:
    child = _children.get(os.getpid())
    if child is None or child.poll() is not None:
        _dismiss()
        child = _children[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    assert child.stdin and child.stdout
    seconds = PATIENCE_S + size // _BYTES_PER_S
    request = question, data_file, Path.cwd(), seconds, _MEMORY_BYTES + size * _MEMORY_PER_BYTE
    try:
        child.stdin.write(pickle.dumps(request))
        child.stdin.flush()
        return pickle.load(child.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        is_late = child.wait() == -signal.SIGALRM
        return _failure(data_file, f"did not finish in {seconds} s" if is_late else "crashed"), []
    except BaseException:
        _dismiss()
        raise


def _failure(data_file: DataFile, what: str) -> DamagedFileError:
    format = format_of(data_file.path)
    return DamagedFileError(f"{data_file.path}: the {format.title} reader {what}. {format.advice}")


@atexit.register
def _dismiss() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def serve() -> None:
    """Answers until the parent closes the pipe. The alarm ends a hang even if the parent died."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        try:
            question, data_file, folder, seconds, memory = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        os.chdir(folder)
        signal.alarm(seconds)
        _limit_memory(memory)
        remarks: list[str] = []
        try:
            with remarks_to(remarks.append):
                answer = question(data_file)
        except InputError as error:
            answer = error
        except MemoryError:
            answer = _failure(data_file, "asked for far more memory than the file can fill")
        except Exception as error:  # VTK passes on C++ exceptions as Python's
            answer = _failure(data_file, f"failed ({type(error).__name__}: {error})")
        signal.alarm(0)
        replies.write(pickle.dumps((answer, remarks)))
        replies.flush()


def _limit_memory(more_bytes: int) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    limit = getattr(psutil.Process().memory_info(), "data", 0) + more_bytes
    with suppress(ValueError, OSError):  # the site's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (limit, most))
