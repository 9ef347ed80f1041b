"""`$NAME` and `~` in the paths that users write."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from vizdask.errors import InputError

_VARIABLE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


def expand_variables(text: str, folder: Path, quote: Callable[[str], str] = str) -> str:
    """Raises `ValueError` for a name that is unset. `$$` is a dollar sign.

    A name that exists in `folder` as it is written stays, unless it is nothing but a variable:
    version 0.1 made folders called `$SCRATCH`.
    """

    def value_of(found: re.Match[str]) -> str:
        if not (name := found[1] or found[2]):
            return "$"
        if not os.environ.get(name):  # an empty one would turn $SCRATCH/out into /out
            raise ValueError(
                f"${name} in '{text}' is {'empty' if name in os.environ else 'not set'}. "
                "Set it, or write $$ for a dollar sign."
            )
        return quote(os.environ[name])

    parts = list[str]()
    for part in text.split("/"):
        is_literal = "$" not in part or (
            not _VARIABLE.fullmatch(part)
            and os.path.lexists(folder / with_home("/".join([*parts, part])))
        )
        parts.append(part if is_literal else _VARIABLE.sub(value_of, part))
    return "/".join(parts)


def with_home(path: str | Path) -> Path:
    """`~name` stays as it is if there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises


def given_path(text: str) -> Path:
    """From the command line or Python. One that starts with a variable has not met a shell."""
    try:
        return with_home(expand_variables(text, Path()) if text.startswith("$") else text)
    except ValueError as error:
        raise InputError(str(error)) from None
