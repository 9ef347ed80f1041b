"""The words and lists of an OpenFOAM file."""

import re
from pathlib import Path

import numpy as np

from vizdask.errors import InputError, Place
from vizdask.sources.openfoam.syntax.lists import FileContent, NumberList

WIDTHS = {"label": 1, "scalar": 1, "vector": 3, "sphericalTensor": 1, "symmTensor": 6, "tensor": 9}
WIDTHS |= {"bool": 1, "vector2D": 2}  # only among the settings of patches

Header = dict[str, str]

_MOST_HEADER_TOKENS = 1000
_GAP = rb"(?:\s++|//[^\n]*+|/\*.*?\*/)*+"
_TOKEN = re.compile(
    _GAP
    + rb"""( "(?:[^"\\]|\\.)*+" | \#\{.*?(?:\#\}|\Z) | \$\{(?:[^{}]|\{[^{}]*+\})*+\} | [(){}\[\];]
    | [A-Za-z_](?:[^\s(){}\[\];"/]|/(?![/*])|\([\w,.*|:]*+\))*+
    | (?:[^\s(){}\[\];"/]|/(?![/*]))++ | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_SKIP_GAP = re.compile(_GAP, re.DOTALL)
_LAST_ROW = re.compile(rb"\)\s*+(?=[)/])")
_END_OF_NUMBERS = re.compile(rb"(?:[^)/]++|//[^\n]*+|/\*.*?\*/)*+\)", re.DOTALL)
# What stands behind a binary list, and is most unlikely in the middle of one.
_BEHIND_LIST = re.compile(rb"\)(?:\s*;\s+[\w}/]|\s+// \*|\s*\d+\s*\(|\s*\Z)")


def existing(path: Path) -> Path:
    """The file, or else the one that OpenFOAM would read in its place."""
    for suffix in ("", ".gz", ".orig"):
        variant = path.with_name(path.name + suffix) if suffix else path
        try:
            variant.stat()
        except (OSError, ValueError):
            continue
        return variant
    return path


class Parser:
    """Reads a stretch of a file. `header` holds unless the stretch starts with its own."""

    def __init__(
        self, content: FileContent, span: tuple[int, int], header: Header | None = None
    ) -> None:
        self.content, (self.position, self.end) = content, span
        if content.data[self.position : self.position + 3] == b"\xef\xbb\xbf":
            self.position += 3
        if self.skips("FoamFile"):
            header = self._header((header or {}).get("arch", ""))
        elif header is None:
            raise self.damaged("it does not start with a FoamFile header")
        self.header = header
        self.binary = header.get("format") == "binary"
        self._arch = header.get("arch", "")
        if self.binary and re.search(r"(label|scalar)=(?!32\b|64\b)", self._arch):
            raise Place(content.path).error(
                f"arch '{self._arch}' is not supported. Write it as ASCII."
            )

    def damaged(self, cause: str) -> InputError:
        return self.content.damaged(self.position, cause)

    def token(self) -> str:
        """The next token, or "" at the end."""
        match = _TOKEN.match(self.content.data, self.position, self.end)
        if match is None:
            raise self.damaged("a quote or a comment is never closed")
        self.position = match.end()
        return match[1].decode("utf-8", "replace")

    def peek(self) -> str:
        position, token = self.position, self.token()
        self.position = position
        return token

    def skips(self, token: str) -> bool:
        """Passes the next token if it is this one."""
        position = self.position
        if self.token() == token:
            return True
        self.position = position
        return False

    def skip_line(self) -> None:
        end = self.content.data.find(b"\n", self.position, self.end)
        self.position = self.end if end < 0 else end

    def length(self) -> int:
        size = self.token()
        if not (size.isascii() and size.isdigit() and len(size) < 19):
            raise self.damaged("a list has no length" if size else "the file ends too early")
        return int(size)

    def numbers(self, kind: str) -> NumberList:
        """A list of `kind` (a key of `WIDTHS`, or "face" in ASCII), located but not decoded."""
        width, dtypes = WIDTHS.get(kind, 0), self._dtypes(kind)
        if not self.binary and self.peek() == "(":
            return self._uncounted(kind)
        count, dtype = self.length(), dtypes[0]
        if count == 0 and self.peek() != "(":
            return NumberList(self.content, self.position, self.position, 0, width, dtype, False)
        opener, start = self.token(), self.position
        if opener == "{":
            end = self.content.data.find(b"}", start, self.end)
        elif opener != "(":
            end = -1
        elif self.binary:
            dtype, end = self._end_of_binary(count * width, dtypes)
        else:
            end = self._end_of_text(kind, count > 0)
            end = end if count * max(width, 1) <= end - start else -1
        if end < 0:
            raise self.damaged(f"a list of {count:,} values is cut short")
        self.position = end + 1
        binary = self.binary and opener == "("
        return NumberList(self.content, start, end, count, width, dtype, binary, opener == "{")

    def _header(self, arch: str) -> Header:
        header, words = {"arch": arch}, list[str]()
        if self.token() == "{":
            depth = 0
            for _ in range(_MOST_HEADER_TOKENS):
                token = self.token()
                depth += (token == "{") - (token == "}")
                if depth < 0:
                    return header
                if not token:
                    raise self.damaged("the file ends too early")
                if token not in (";", "}"):
                    words.append(token)
                elif depth == 0:
                    if len(words) > 1:
                        header[words[0]] = words[1].strip('"')
                    words = []
        raise self.damaged("its header is not closed")

    def _dtypes(self, kind: str) -> list[np.dtype[np.generic]]:
        """Both sizes where the header does not say, as openfoam.org's never do."""
        if kind == "bool":
            return [np.dtype("i1")]
        name, letter = ("label", "i") if kind == "label" else ("scalar", "f")
        sizes = [size for size in (4, 8) if f"{name}={8 * size}" in self._arch] or [4, 8]
        return [np.dtype(f"{'>' if 'MSB' in self._arch else '<'}{letter}{size}") for size in sizes]

    def _end_of_binary(
        self, count: int, dtypes: list[np.dtype[np.generic]]
    ) -> tuple[np.dtype[np.generic], int]:
        ends = [(dtype, self.position + count * dtype.itemsize) for dtype in dtypes]
        closed = [
            (dtype, end) for dtype, end in ends if end < self.end and self.content.data[end] == 0x29
        ]
        if len(closed) > 1 and not _BEHIND_LIST.match(self.content.data, closed[0][1], self.end):
            return closed[1]
        return closed[0] if closed else (dtypes[0], -1)

    def _uncounted(self, kind: str) -> NumberList:
        self.token()
        start, width = self.position, WIDTHS.get(kind, 0)
        end = self._end_of_text(kind, self.peek() != ")")
        if end < 0:
            raise self.damaged("a list is cut short")
        self.position = end + 1
        count = self.content.count_rows(start, end, nested=kind not in ("label", "scalar"))
        return NumberList(self.content, start, end, count, width, self._dtypes(kind)[0], False)

    def _end_of_text(self, kind: str, has_rows: bool) -> int:
        data, position = self.content.data, self.position
        if not has_rows or kind in ("label", "scalar", "bool"):
            match = _END_OF_NUMBERS.match(data, position, self.end)
            return match.end() - 1 if match else -1
        while match := _LAST_ROW.search(data, position, self.end):
            gap = _SKIP_GAP.match(data, match.end(), self.end)
            position = gap.end() if gap else self.end
            if position == self.end or data[position] == ord("/"):
                break
            if data[position] == ord(")"):
                return position
        return -1
