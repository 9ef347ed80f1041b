"""The folders that hold a case's ranks: its own, `processorN`, or collated `processors…`."""

import errno
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vizdask.errors import Place
from vizdask.sources.openfoam.syntax.files import File, count_blocks

_RANK = re.compile(r"processor(0|[1-9][0-9]{0,8})")
_COLLATED = re.compile(r"processors(?:([1-9][0-9]{0,8})(?:_([0-9]{1,9})-([0-9]{1,9}))?)?")


@dataclass(frozen=True)
class RankFolders:
    """The folders that one decomposition was written to, by one file handler."""

    case: Path
    ranks: int  # 0 for the reconstructed copy
    groups: tuple[tuple[int, str], ...] = ()  # if collated, each folder's first rank and name
    absent: str = ""  # a folder that should be there

    @property
    def leaders(self) -> Sequence[int]:
        """The first rank in each of its folders."""
        return [first for first, _ in self.groups] or range(self.ranks or 1)

    @cached_property
    def prefixes(self) -> list[str]:
        """Each folder's path with a slash, for loops in which a `Path` would be too slow."""
        names = [name for _, name in self.groups] or [f"processor{r}" for r in range(self.ranks)]
        return [f"{self.case}/{name}/" for name in names] or [f"{self.case}/"]

    @cached_property
    def end_prefixes(self) -> list[str]:
        return self.prefixes[:1] + self.prefixes[1:][-1:]

    def __reduce__(self) -> tuple[object, ...]:
        """Without the prefixes, so that tasks stay small."""
        return RankFolders, (self.case, self.ranks, self.groups, self.absent)

    def file(self, rank: int, *names: str) -> File:
        if not self.groups:
            folder = f"processor{rank}" if self.ranks else ""
            return File(self.case.joinpath(folder, *names), self.case)
        first, folder = self.groups[bisect_right(self.groups, rank, key=lambda g: g[0]) - 1]
        return File(self.case.joinpath(folder, *names), self.case, rank - first)

    def folder(self, *names: str) -> Path:
        """The first rank's, which stands for all: a large case has millions of folders."""
        return self.file(0, *names).path


@dataclass(frozen=True)
class RankFiles:
    """A file that each rank has a part of."""

    folders: RankFolders
    names: tuple[str, ...]  # its path in a rank's folder

    def file(self, rank: int) -> File:
        return self.folders.file(rank, *self.names)


def is_processor_folder(name: str) -> bool:
    return bool(_RANK.fullmatch(name) or _COLLATED.fullmatch(name))


def find_rank_folders(case: Path) -> Iterator[RankFolders]:
    names = sorted(entries_of(case))
    yield RankFolders(case, 0)
    ranks = {int(match[1]) for name in names if (match := _RANK.fullmatch(name))}
    if ranks:
        gap = min(set(range(len(ranks) + 1)) - ranks)
        yield RankFolders(case, max(ranks) + 1, absent=f"processor{gap}" * (gap < len(ranks)))
    spans: dict[int, dict[tuple[int, int], str]] = {}
    for match in filter(None, map(_COLLATED.fullmatch, names)):
        if count := int(match[1] or 0) or _count_ranks(case, match[0]) or len(ranks):
            span = (int(match[2]), int(match[3]) + 1) if match[2] else (0, count)
            if span == (0, count):
                yield RankFolders(case, count, ((0, match[0]),))
            elif span[0] < span[1]:
                spans.setdefault(count, {})[span] = match[0]
    for count, folders in spans.items():
        for size in sorted(end for first, end in folders if first == 0) or [0]:
            yield _chain(case, count, folders, size)


def entries_of(folder: Path | str) -> dict[str, os.DirEntry[str]]:
    """Empty if there is no such folder."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry for entry in entries}
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE):  # the last: purged, on NFS
            return {}
        raise Place(Path(folder)).error(f"cannot be listed: {error.strerror}.") from None


def _chain(case: Path, count: int, folders: dict[tuple[int, int], str], size: int) -> RankFolders:
    """Rank groups end to end. Runs that were grouped differently leave several such chains."""
    groups, rank = list[tuple[int, str]](), 0
    while rank < count:
        ends = [end for first, end in folders if first == rank]
        if not ends:
            absent = f"processors{count}_{rank}-…"
            return RankFolders(case, count, (*groups, (rank, absent)), absent)
        end = rank + size if rank + size in ends else max(ends)
        groups.append((rank, folders[rank, end]))
        rank = end
    return RankFolders(case, count, tuple(groups))


def _count_ranks(case: Path, name: str) -> int:
    """The oldest collated folders do not say."""
    for pattern in (
        "constant/polyMesh/boundary*",
        "*/polyMesh/boundary*",
        "*/*/polyMesh/boundary*",
    ):
        for path in (case / name).glob(pattern):
            if path.name in ("boundary", "boundary.gz"):
                return count_blocks(File(path, case, 0))
    return 0
