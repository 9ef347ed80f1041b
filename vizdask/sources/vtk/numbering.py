"""The numbers in the names of a series' files, however they are written."""

import re
from dataclasses import dataclass
from pathlib import Path

_DECIMAL = r"\d+[.,p]\d+|(?<![^\W_])\.\d+"  # 1.5, 1,5, 1p5 or .5
_EXPONENT = r"\.?[eE][-+]?\d{1,3}(?!\d)"
# Fortran's "D" follows only a decimal, and needs a sign: not "2d3" or "wing2D-10".
_NUMBER = re.compile(
    rf"([-+−]*)((?:{_DECIMAL})[dD][-+]\d\d(?!\d)|(?:{_DECIMAL}|\d+)(?:{_EXPONENT})?)"
)
_BEFORE_SIGNS = "_ .,=([{@"
_FRACTION = re.compile(r"(\d+)[.,p](\d+)")
_AS_PYTHON = str.maketrans(",pdD", "..ee")


@dataclass(frozen=True)
class _Column:
    """One place in the names, with each name's number there."""

    before: str  # the text that leads up to it, with a hyphen that is no sign
    signs: list[str]
    digits: list[str]

    @property
    def varies(self) -> bool:
        return len(set(zip(self.signs, self.digits, strict=True))) > 1

    def values(self) -> list[float]:
        if counters := self._counters():
            return counters
        sizes = (float(digits.translate(_AS_PYTHON)) for digits in self.digits)
        pairs = zip(self.signs, sizes, strict=True)
        return [0.0 - size if sign.endswith(("-", "−")) else size for sign, size in pairs]

    def _counters(self) -> list[float]:
        """In `run2.9` and `run2.10` the dot only sets the counter apart: no number ends so."""
        parts = [match for digits in self.digits if (match := _FRACTION.fullmatch(digits))]
        if len(parts) < len(self.digits) or len({match[1] for match in parts}) > 1:
            return []
        tails = [match[2] for match in parts]
        is_ragged = len(set(map(len, tails))) > 1
        has_round = any(re.fullmatch(r"[1-9]\d*0", tail) for tail in tails)
        return [*map(float, tails)] if is_ragged and has_round else []


def shape_of(name: str) -> tuple[str, ...]:
    """What the files of a series have in common."""
    return (*_NUMBER.split(Path(name).stem)[::3], Path(name).suffix)


def numbers_of(names: list[str]) -> list[tuple[float, ...]]:
    """For each name, those of its numbers that are not the same in all. They share a shape."""
    columns = [column.values() for column in _columns(names) if column.varies]
    return list(zip(*columns, strict=True)) or [()] * len(names)


def is_counted(names: list[str]) -> bool:
    """Whether they differ by one number alone, which is padded to three digits or more."""
    varying = [column for column in _columns(names) if column.varies]
    return len(varying) == 1 and re.fullmatch(r"0\d{2,}", varying[0].digits[0]) is not None


def pattern_of(names: list[str]) -> str:
    stem = "".join(
        column.before + ("*" if column.varies else column.signs[0] + column.digits[0])
        for column in _columns(names)
    )
    return stem + "".join(shape_of(names[0])[-2:])


def _columns(names: list[str]) -> list[_Column]:
    rows = [_NUMBER.split(Path(name).stem) for name in names]
    columns = []
    for place in range(0, len(rows[0]) - 1, 3):
        before, signs = rows[0][place], [row[place + 1] for row in rows]
        follows_word = before[-1] not in _BEFORE_SIGNS if before else place > 0
        # `flow-10` counts upwards, unless a `flow10` or `flow+10` shows that it has a sign.
        if follows_word and all(sign.startswith("-") for sign in signs):
            before, signs = before + "-", [sign[1:] for sign in signs]
        columns.append(_Column(before, signs, [row[place + 2] for row in rows]))
    return columns
