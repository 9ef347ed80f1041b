"""Short texts that stand for the sizes and times of files. Output folders store them."""

import hashlib
import os
from base64 import urlsafe_b64encode
from typing import Any, TypeVar

# Asking after millions of files takes hours. So the steps are watched in all their pieces until
# they have this many, and in later ones the first and last piece stand for all. Counting from the
# first step keeps the versions as they are while a solver adds steps.
MOST_FILES_WATCHED = 100_000
# A step's mesh in up to so many pieces is watched in all of them, in a case of any size.
FEW_FILES = 32

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Memo(dict[_Key, _Value]):
    """Answers that many steps or fields share. It is pickled empty, so that tasks stay small."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()


def stamp_text(path: str | os.PathLike[str]) -> str:
    """A file's size and time; empty if it is not there."""
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return ""
    return f"{status.st_size}@{status.st_mtime_ns}"


def mesh_version(description: str) -> str:
    return _digest(description).hex()


def field_version(ends: str, middle: str) -> str:
    """`middle` describes the pieces between the first and last; it is empty if none is watched."""
    version = urlsafe_b64encode(_digest(ends))[:7].decode()
    return f"{version}.{urlsafe_b64encode(_digest(middle))[:4].decode()}" if middle else version


def is_same_version(one: str, other: str) -> bool:
    """For fields. In a very large case, a version gains its second part as earlier steps go."""
    return one.startswith(other) or other.startswith(one) if one and other else one == other


def _digest(text: str) -> bytes:
    return hashlib.blake2b(os.fsencode(text), digest_size=6).digest()
