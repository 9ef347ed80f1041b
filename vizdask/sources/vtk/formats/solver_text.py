"""Numbers and names in a text file, in all the ways that Fortran and C write them."""

import mmap
import re
import warnings
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError, Place

_CHUNK_BYTES = 1 << 20
_PLAIN = bytes.maketrans(b"dD,", b"ee ")
_COMMENT = re.compile(rb"(?<![^\s,])#[^\n]*")
_OLD_WINDOWS = re.compile(rb"1\.#(?:(INF)|[QS]NAN|IND)\w*(?:[-+]\d+)?")
_BARE_EXPONENT = re.compile(rb"(\.\d*+)([-+]\d{3})(?![\d.e])")  # 0.8-103
_TOUCHING = re.compile(rb"(?<=[\d.])(?=[-+])")  # columns without a gap


class NotANumberError(ValueError):
    pass


def damaged_at(path: Path, content: mmap.mmap, offset: int, cause: str) -> DamagedFileError:
    starts = range(0, offset, _CHUNK_BYTES)
    line = 1 + sum(content[at : min(at + _CHUNK_BYTES, offset)].count(b"\n") for at in starts)
    return DamagedFileError(f"{Place(path, line)}: {cause}. Mend the file, or write it again.")


def read_numbers(path: Path, content: mmap.mmap, start: int, end: int, repeats: int = 0) -> Array:
    """`3*0.5` stands for three numbers. All such counts may add up to `repeats`."""
    parts = [np.empty(0)]
    while start < end:
        stop = content.find(b"\n", min(start + _CHUNK_BYTES, end), end) + 1 or end
        text = content[start:stop]
        try:
            parts.append(numbers_in(text, repeats))
        except NotANumberError as error:
            offset, word = _first_fault(text, repeats)
            cause = f"'{word}' {error}" if word else "it repeats more numbers than are needed"
            raise damaged_at(path, content, start + offset, cause) from None
        start = stop
        if b"*" in text:
            repeats = max(repeats - len(parts[-1]), 0)
    return parts[1] if len(parts) == 2 else np.concatenate(parts)


def numbers_in(text: bytes, repeats: int = 0) -> Array:
    if b"#" in text:
        text = _COMMENT.sub(b"", _OLD_WINDOWS.sub(lambda m: b"inf" if m[1] else b"nan", text))
    text = text.translate(_PLAIN)
    try:
        return _repeated(text, repeats)
    except NotANumberError:
        return _repeated(_TOUCHING.sub(b" ", _BARE_EXPONENT.sub(rb"\1e\2", text)), repeats)


def _repeated(text: bytes, repeats: int) -> Array:
    if b"*" not in text:
        return _plain(text)
    values = _plain(text.replace(b"*", b" "))
    codes = np.frombuffer(b" " + text + b" ", np.uint8)
    is_star = codes == ord("*")
    is_word = (codes > ord(" ")) & ~is_star
    ends, stars = np.flatnonzero(is_word[:-1] & ~is_word[1:]), np.flatnonzero(is_star)
    factors = np.searchsorted(ends, stars - 1)
    if not (is_word[stars - 1] & is_word[stars + 1]).all() or (np.diff(factors) < 2).any():
        raise NotANumberError("is not a number")
    times = values[factors]
    if not ((times >= 1) & (times <= repeats) & (times == times.round())).all():
        raise NotANumberError("is not a repeat that fits here")
    if times.sum() > repeats:
        raise NotANumberError
    counts = np.ones(len(values), np.int64)
    counts[factors], counts[factors + 1] = 0, times
    return values.repeat(counts)


def _plain(text: bytes) -> Array:
    if not (text := text.strip()):
        return np.empty(0)
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            if b"\0" not in text:  # NumPy would stop there
                return np.fromstring(text, np.float64, sep=" ")
    except (ValueError, DeprecationWarning):
        pass
    raise NotANumberError("is not a number")


def _first_fault(text: bytes, repeats: int) -> tuple[int, str]:
    for word in re.finditer(rb"#[^\n]*|[^\s,]+", text):
        try:
            numbers_in(word[0], repeats)
        except NotANumberError:
            return word.start(), ascii(word[0][:40].decode("latin-1"))[1:-1]
    return 0, ""


def name_in(name: bytes) -> str:
    try:
        text = name.decode()
    except UnicodeDecodeError:
        text = name.decode("latin-1")
    return text.replace("\0", "").strip()
