"""Dictionaries, and how macros and patterns find their entries."""

import re
import weakref
from dataclasses import dataclass
from typing import Any

_POSIX_CLASSES = {"digit": "0-9", "alpha": "A-Za-z", "alnum": "A-Za-z0-9", "upper": "A-Z"}
_POSIX_CLASSES |= {"lower": "a-z"}
# A repeated choice or repetition, or many repetitions, can take years to match.
_SLOW_PATTERN = re.compile(r"[*+?|{].*\)[*+{]|(?:[*+{][^*+{]*+){6}|(?:[?][^?]*+){16}")
_LONGEST_PATTERN = 10_000


@dataclass(frozen=True)
class Unknown:
    """Stands for what only the solver could work out."""

    reason: str


class Dictionary(dict[str, Any]):
    """A value is a `Dictionary` or a list: words, (lists), [tuples], `NumberList`, `Unknown`."""

    def __init__(self, parent: "Dictionary | None" = None) -> None:
        super().__init__()
        # A cycle would keep each file's lists until the next collection of garbage.
        self._parent = None if parent is None else weakref.ref(parent)
        self.gap: Unknown | None = None  # entries may be missing, for this reason
        self.doubted: set[str] = set()  # what the gap may have replaced

    @classmethod
    def of_type(cls, kind: str) -> "Dictionary":
        """A boundary condition without settings."""
        condition = cls()
        condition["type"] = [kind]
        return condition

    def add_gap(self, gap: Unknown) -> None:
        self.gap = gap
        self.doubted.update(self.keys() - {"internalField"})

    def word(self, key: str) -> str:
        match self.get(key):
            case [str() as word]:
                return word.strip('"')
        return ""

    def resolve(self, macro: str) -> Any:
        """The value of `$name`, `${a.b}`, `$../a`, `$:a`, `$!a/b` and the like."""
        name = macro[2:-1] if macro.startswith("${") else macro[1:]
        if name.startswith("{"):
            return [Unknown("${{…}} is code, which is never run")]
        name = re.sub(r"\$\{?(\w+)\}?", lambda inner: self._inner(inner[1]), name)
        scopes = self._scopes()
        if name[:1] in (":", "^", "/", "!"):
            scopes, name = scopes[-1:], name[1:]
        elif up := re.match(r"(\.\.?/)+|\.+", name):
            levels = up[0].count("..") if "/" in up[0] else len(up[0]) - 1
            scopes, name = scopes[levels : levels + 1], name[up.end() :]
        for scope in scopes:
            if (value := scope._below(name)) is not None:
                return value
        gap = next((scope.gap for scope in self._scopes() if scope.gap), None)
        return [Unknown(f"{macro[:80]} is not defined" + (f", and {gap.reason}" if gap else ""))]

    def by_pattern(self, name: str) -> Any:
        """The value of the last quoted key that fits."""
        for key in reversed(self):
            if key.startswith('"') and _SLOW_PATTERN.search(key[:_LONGEST_PATTERN]):
                return [Unknown(f"the pattern {key[:80]} is too involved")]
            if key.startswith('"') and fits(key, name):
                return self[key]
        return None

    def _inner(self, name: str) -> str:
        return next((scope.word(name) for scope in self._scopes() if name in scope), "?")

    def _scopes(self) -> list["Dictionary"]:
        parent = self._parent() if self._parent else None
        return [self, *(parent._scopes() if parent is not None else [])]

    def _below(self, name: str) -> Any:
        if name in self:
            return [self.gap] if name in self.doubted else self[name]
        for mark in re.finditer(r"[./]", name[:200]):  # a key may hold dots of its own
            if isinstance(inner := self.get(name[: mark.start()]), Dictionary):
                return inner._below(name[mark.end() :])
        return None


def fits(key: str, name: str) -> bool:
    """Whether a plain or quoted key names it."""
    if not key.startswith('"') or len(key) > _LONGEST_PATTERN or _SLOW_PATTERN.search(key):
        return key == name
    pattern = re.sub(r"\[:(\w+):\]", lambda m: _POSIX_CLASSES.get(m[1], m[0]), key[1:-1])
    try:
        return "[[" not in pattern and re.fullmatch(pattern, name) is not None
    except (re.error, RecursionError, OverflowError):
        return False


def first_unknown(value: Any) -> Unknown | None:
    if isinstance(value, list | tuple):
        return next(filter(None, map(first_unknown, value)), None)
    return value if isinstance(value, Unknown) else None
