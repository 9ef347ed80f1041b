"""The files of one Exodus result: `out.e` goes on in `out.e-s002`, and each may be split."""

import re
from collections import defaultdict
from pathlib import Path

from vizdask.errors import Place
from vizdask.sources.remarks import remark

PATTERN = r"(e|exo|ex2|exii|exoii|g|gen)(-s\.?\d+)?(\.\d+\.\d+)?"

_NAME = re.compile(rf"(.+)\.{PATTERN}", re.IGNORECASE)

_Pieces = dict[int, dict[int, str]]  # by their count and their number; a whole file has count 0


def base_of(name: str) -> str:
    """What it has in common with the other files of its result. Other formats keep their name."""
    return f"{match[1]}.{match[2]}" if (match := _NAME.fullmatch(name)) else name


def stretches(path: Path, names: list[str], is_exact: bool) -> list[list[str]]:
    """The pieces of each stretch of time, in order. Any file stands for all, as does their base.

    With `is_exact` it is only the stretch that is named. Empty if there is just that one file.
    """
    if not (named := _NAME.fullmatch(path.name)):
        return []
    base, found = base_of(path.name), defaultdict[int, _Pieces](lambda: defaultdict(dict))
    for match in filter(None, map(_NAME.fullmatch, names)):
        stretch, count, piece = _numbers(match)
        if base_of(match[0]) == base and not (is_exact and stretch != _numbers(named)[0]):
            found[stretch][count][piece] = match[0]
    if path.name != base and path.name not in names:
        return []
    order = sorted(found)
    if gaps := [one + 1 for one in order[:-1] if one + 1 not in found]:
        remark(f"{path}: continuation {gaps[0]} of {base} is missing, and its steps with it.")
    chosen = [_pieces(path, found[stretch], _numbers(named)[1]) for stretch in order]
    return [] if chosen == [[path.name]] else chosen


def _numbers(match: re.Match[str]) -> tuple[int, int, int]:
    _, count, piece = (match[4] or ".0.0").split(".")
    return int((match[3] or "1").lower().lstrip("-s.")), int(count), int(piece)


def _pieces(path: Path, splits: _Pieces, wanted: int) -> list[str]:
    count = wanted if wanted in splits else 0 if 0 in splits else max(splits)
    pieces = splits[count]
    absent = min(set(range(len(pieces) + 1)) - set(pieces))
    if absent < count:
        common = next(iter(pieces.values())).rpartition(".")[0]
        raise Place(path).error(f"piece {absent} of {common} is missing. Restore it.")
    return [pieces[piece] for piece in range(count)] or list(pieces.values())[:1]
