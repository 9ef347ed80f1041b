"""Publishing files whole, and naming work by what it depends on."""

import dataclasses
import errno
import hashlib
import itertools
import json
import os
import secrets
import shutil
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeVar

TEMPORARY_SUFFIX = ".vizdask-tmp"
_MOST_FILES_DIGESTED = 10_000
_TAIL_LINES = 10

T = TypeVar("T")


def refresh(folder: Path) -> None:
    """Shows us what other nodes have put there.

    NFS remembers for up to a minute that a name was absent, unless it learns that the folder has
    changed. Opening the folder makes it ask.
    """
    with suppress(OSError):
        os.close(look_twice(folder, lambda path: os.open(path, os.O_RDONLY | os.O_DIRECTORY)))


def look_twice(path: Path, look: Callable[[Path], T]) -> T:
    """For what another node may have just made: "no such file" counts only after a `refresh`."""
    try:
        return look(path)
    except FileNotFoundError:
        if path.parent == path:
            raise
    refresh(path.parent)
    return look(path)


def open_to_read(path: Path) -> BufferedReader:
    return look_twice(path, lambda path: path.open("rb"))


def is_there(path: Path) -> bool:
    return stamp(path) is not None


def temporary_beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name}.{secrets.token_hex(4)}{TEMPORARY_SUFFIX}")


@contextmanager
def published(target: Path) -> Iterator[Path]:
    """A temporary path beside `target`, renamed to it only if the block succeeds."""
    temporary = temporary_beside(target)
    try:
        yield temporary
        temporary.replace(target)
    except BaseException:
        remove(temporary)
        raise


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def free_bytes(path: Path) -> int:
    """On the file system where it is, or would be."""
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def umask() -> int:
    """Read without setting it, which other threads would notice."""
    status = Path("/proc/self/status").read_text(errors="replace")
    return int(status.partition("Umask:")[2].split()[0], 8) if "Umask:" in status else 0o077


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    with published(path) as temporary:
        temporary.write_text(json.dumps(value, indent=indent) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """The file's value, or None if it is absent or damaged."""
    try:
        return json.loads(look_twice(path, Path.read_bytes))
    except OSError as error:
        if error.errno == errno.EIO:  # the file may be sound, so a task tries again
            raise
    except ValueError:
        pass
    return None


def append_lines(path: Path, values: Iterable[Any]) -> None:
    """As JSON. Each line's break comes first, to end one that a killed writer left unfinished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("".join("\n" + json.dumps(value) for value in values))


def stamp(path: Path) -> tuple[int, int] | None:
    """Size and time of a file, which stand in for its content."""
    try:
        status = look_twice(path, Path.stat)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def stamps_under(
    path: Path, ignored: Container[Path] = (), shared: Container[Path] = ()
) -> Iterator[tuple[str, object]]:
    """Of a file, or of those in a folder, without hidden files, bytecode and output folders.

    `shared` folders hold inputs even if outputs go there too.
    """
    if path.is_file():
        yield "", stamp(path)
    seen = set()
    for parent, folders, files in os.walk(path, followlinks=True):
        real, inside = os.path.realpath(parent), parent.removeprefix(str(path))
        if real in seen or (inside and ".vizdask" in folders and Path(parent) not in shared):
            folders.clear()
            continue
        seen.add(real)
        for names in (folders, files):
            shown = (name for name in names if not name.startswith((".", "__pycache__")))
            names[:] = sorted(name for name in shown if Path(parent, name) not in ignored)
        yield from ((f"{inside}/{name}", stamp(Path(parent, name))) for name in files)


def digest_of(path: Path) -> str | None:
    """Of a file's stamp, or of the first stamps in a folder. None if there is no such thing."""
    if not os.path.exists(path):  # noqa: PTH110 - unlike Path's, it takes any text
        return None
    return fingerprint(list(itertools.islice(stamps_under(path), _MOST_FILES_DIGESTED)))


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):  # without its defaults, so that a new field changes no key
        pairs = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return [type(value).__name__, {f.name: v for f, v in pairs if v != f.default}]
    if isinstance(value, bytes):
        return hashlib.blake2b(value).hexdigest()
    return os.fspath(value)


_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_as_json).encode


def fingerprint(*parts: object) -> str:
    """A short digest of JSON's values, dataclasses, paths and bytes."""
    return hashlib.blake2b(_canonical_json(parts).encode(), digest_size=12).hexdigest()


def tail(path: Path) -> str:
    """The end of a log, indented for a message."""
    try:
        with open_to_read(path) as file:
            file.seek(max(file.seek(0, 2) - 4000, 0))
            text = file.read().decode(errors="replace")
    except OSError:
        return ""
    return "\n".join(f"  | {line[:400]}" for line in text.strip().splitlines()[-_TAIL_LINES:])
