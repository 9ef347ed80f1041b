"""How many of a case's files are looked at to tell whether it has changed."""

from typing import Any, TypeVar

# In a case with more, the first and last piece stand for all: asking after millions takes hours.
MOST_FILES_WATCHED = 100_000

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Seen(dict[_Key, _Value]):
    """Stamps that many steps or fields share. It is pickled empty, so that tasks stay small."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Seen, ()
