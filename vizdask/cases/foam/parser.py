"""OpenFOAM's file syntax. Nothing in a file is ever run."""

import gzip
import mmap
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vizdask.cases.foam.lists import Numbers, Source
from vizdask.errors import InputError, Place

WIDTHS = {"label": 1, "scalar": 1, "vector": 3, "sphericalTensor": 1, "symmTensor": 6, "tensor": 9}

_MAX_DEPTH = 40
_TOKEN = re.compile(
    rb"""(?:\s++|//[^\n]*+|/\*.*?\*/)*+
    ( "(?:[^"\\]|\\.)*+" | \#\{.*?\#\} | \$\{[^}]*+\} | [(){}\[\];]
    | [A-Za-z_](?:[^\s(){}\[\];"/]|/(?![/*])|\([\w,.*|:]*+\))*+
    | (?:[^\s(){}\[\];"/]|/(?![/*]))++ | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_END_OF_ROWS = re.compile(rb"\)(?:\s++|//[^\n]*+|/\*.*?\*/)*+\)", re.DOTALL)
_END_OF_NUMBERS = re.compile(rb"(?:[^)/]++|//[^\n]*+|/\*.*?\*/)*+\)", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]"}

# A value is a sub-dictionary, or a list of words, nested lists and `Numbers`.
Dictionary = dict[str, Any]


def existing(path: Path) -> Path:
    """The file, or its compressed twin if only that exists."""
    packed = path.with_name(path.name + ".gz")
    return packed if not path.exists() and packed.exists() else path


@contextmanager
def open_foam(path: Path) -> Iterator["Parser"]:
    """A parser that stands just behind the file's header."""
    path = existing(path)
    try:
        with path.open("rb") as file:
            if path.suffix == ".gz":
                yield Parser(Source(path, gzip.decompress(file.read()), None))
            elif os.fstat(file.fileno()).st_size == 0:
                yield Parser(Source(path, b"", None))
            else:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    yield Parser(Source(path, data, file.fileno()))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Source(path, b"", None).damaged(0, "it cannot be unpacked") from None
    except OSError as error:
        raise Place(path).error(f"cannot be read: {error.strerror}.") from None


class Parser:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.position = 0
        self.binary = False
        if self.token() != "FoamFile" or self.token() != "{":
            raise self.damaged("it does not start with a FoamFile header")
        entries = self.dictionary(depth=1).items()
        self.header = {key: str(v[0]).strip('"') for key, v in entries if isinstance(v, list) and v}
        self.binary = self.header.get("format") == "binary"
        arch = self.header.get("arch", "")
        order = ">" if "MSB" in arch else "<"
        if re.search(r"(label|scalar)=(?!32\b|64\b)", arch):
            raise Place(source.path).error(f"arch '{arch}' is not supported. Write it as ASCII.")
        self._label = np.dtype(order + ("i8" if "label=64" in arch else "i4"))
        self._scalar = np.dtype(order + ("f4" if "scalar=32" in arch else "f8"))

    def damaged(self, cause: str) -> InputError:
        return self.source.damaged(self.position, cause)

    def token(self) -> str:
        """The next token, or "" at the end of the file."""
        match = _TOKEN.match(self.source.data, self.position)
        if match is None:
            raise self.damaged("a quote or a comment is never closed")
        self.position = match.end()
        return match[1].decode("utf-8", "replace")

    def peek(self) -> str:
        position, token = self.position, self.token()
        self.position = position
        return token

    def dictionary(self, depth: int = 0, until: str | None = None) -> Dictionary:
        """Entries up to the closing brace; at depth 0, up to the end or through the key `until`."""
        entries: Dictionary = {}
        while (key := self.token()) != ("}" if depth else ""):
            if not key or key in "(){}[]" or depth > _MAX_DEPTH:
                raise self.damaged(f"unexpected '{key}'" if key else "the file ends too early")
            if key.startswith("#"):
                entries[f"{key} {self._item(self.token(), depth)}"] = []
            elif key != ";":
                entries.pop(key, None)  # the last pattern wins, so the order matters
                entries[key] = self._value(depth)
            if key == until:
                break
        return entries

    def items(self, closer: str, depth: int = 0) -> list[Any]:
        items: list[Any] = []
        while (token := self.token()) != closer:
            kind = token.removeprefix("List<").removesuffix(">")
            if token.startswith("List<") and kind in WIDTHS:
                items.append(self.numbers(kind))
            else:
                items.append(self._item(token, depth))
        return items

    def numbers(self, kind: str) -> Numbers:
        """A list of `kind` (a key of `WIDTHS`, or "face" in ASCII), located but not decoded."""
        width = WIDTHS.get(kind, 0)
        dtype = self._label if kind == "label" else self._scalar
        size = self.token()
        if size == "(" and not self.binary:
            return self._uncounted(kind)
        if not (size.isascii() and size.isdigit() and len(size) < 19):
            raise self.damaged("a list has no length" if size else "the file ends too early")
        count, data = int(size), self.source.data
        if count == 0 and self.peek() != "(":
            return Numbers(self.source, self.position, self.position, 0, width, dtype, False)
        opener, start = self.token(), self.position
        if opener == "{":
            end = data.find(b"}", start)
        elif opener != "(":
            end = -1
        elif self.binary:
            end = start + count * width * dtype.itemsize
            end = end if data[end : end + 1] == b")" else -1
        else:
            end = self._end_of_text(kind, count > 0)
            end = end if count <= end - start else -1
        if end < 0:
            raise self.damaged(f"a list of {count:,} values is cut short")
        self.position = end + 1
        binary = self.binary and opener == "("
        return Numbers(self.source, start, end, count, width, dtype, binary, opener == "{")

    def _uncounted(self, kind: str) -> Numbers:
        start, width = self.position, WIDTHS.get(kind, 0)
        count = len(self.items(")", 1)) // (2 if kind == "face" else 1)
        dtype = self._label if kind == "label" else self._scalar
        return Numbers(self.source, start, self.position - 1, count, width, dtype, False)

    def _end_of_text(self, kind: str, has_rows: bool) -> int:
        if has_rows and kind not in ("label", "scalar"):
            match = _END_OF_ROWS.search(self.source.data, self.position)
        else:
            match = _END_OF_NUMBERS.match(self.source.data, self.position)
        return match.end() - 1 if match else -1

    def _value(self, depth: int) -> Any:
        if self.peek() == "{":
            self.token()
            return self.dictionary(depth + 1)
        return self.items(";", depth)

    def _item(self, token: str, depth: int) -> Any:
        if not token or token in ")]}" or depth > _MAX_DEPTH:
            raise self.damaged(f"unexpected '{token}'" if token else "the file ends too early")
        if token == "{":
            return self.items("}", depth + 1)
        return self.items(_CLOSERS[token], depth + 1) if token in _CLOSERS else token
