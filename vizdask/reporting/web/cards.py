"""The gallery's cards: what is on disk of each output, whatever the plan hoped for."""

import base64
import bisect
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from vizdask._util.files import is_there, refresh, stamp
from vizdask.config.units import counted
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.reporting.messages import without_colours
from vizdask.reporting.web.posters import frame_files, latest_frame, poster
from vizdask.store.paths import OutputFolder

_POSTER_THREADS = 4
_MOST_FILES_LINKED = 100
_MOST_FRAMES_DECODED = 8

Record = dict[str, Any]


@dataclass
class Card:
    """An output's frames, one of its plots, or else its files. Paths are relative."""

    case: str
    view: str
    variable: str
    label: str
    title: str  # the variable, or a figure's name, such as Cd-spectrum
    name: str  # unique in the gallery
    kind: Literal["frames", "plot", "files"] = "files"
    is_wide: bool = False  # the letters of a plot need more room than a picture
    is_moving: bool = False
    link: str | None = None
    count: str = ""  # of frames or files, in words
    poster: str | None = None  # a JPEG, in base 64
    player: dict[str, Any] | None = None  # what the viewer needs to find each frame
    tables: list[tuple[str, bool]] = field(default_factory=list)  # and whether each is old
    files: list[tuple[str, bool]] = field(default_factory=list)  # likewise
    folder: str | None = None  # if it has files without a link
    by_case: list[str] = field(default_factory=list)  # each case's own tables
    is_old: bool = False  # an earlier run made it, and this one has not brought it up to date
    is_unfinished: bool = False
    failure: str | None = None
    finding: str | None = None


def gallery_cards(output: OutputFolder, record: Record) -> list[Card]:
    """The plots that cases share come first. Each case's own tables have only a link there."""
    renders = record["plan"]["renders"]
    shared = {(r["view"], r["variable"]) for r in renders if "figures" in r}
    by_case, shown = defaultdict[tuple[str, str], list[str]](list), []
    for render in renders:
        case, _, view = render["view"].rpartition("/")
        is_part = case and (view, render["variable"]) in shared and "figures" in render
        if is_part and not _Render(output, record, render).is_in_doubt:
            tables = (name for name in render["figures"] if is_there(output.root / name))
            by_case[view, render["variable"]] += tables
        else:
            shown.append(_Render(output, record, render))
    with ThreadPoolExecutor(min(_POSTER_THREADS, len(os.sched_getaffinity(0)))) as threads:
        of_renders = list(threads.map(_Render.cards, shown))
    for main in map(_main_card, of_renders):
        main.by_case = [] if main.case else by_case[main.view, main.variable]
    return sorted(itertools.chain(*of_renders), key=lambda card: bool(card.case))


class _Render:
    def __init__(self, output: OutputFolder, record: Record, planned: Record) -> None:
        self._output, self._record, self._planned = output, record, planned
        self._key = view, variable = planned["view"], planned["variable"]
        self._name = name = f"{view}/{variable}"
        failures = (failure["why"] for failure in record["failures"] if name in failure["outputs"])
        self._failure, self._is_unfinished = next(failures, None), name in record["unfinished"]
        self.is_in_doubt = self._failure is not None or self._is_unfinished
        case, _, view = view.rpartition("/")
        self._blank = Card(case, view, variable, planned.get("label") or "", variable, name)
        self._blank.is_wide = "figures" in planned

    def cards(self) -> list[Card]:
        """At least one. The first tells what went wrong."""
        refresh(self._output.frames(*self._key))
        frames = self._frames() if self._planned["frames"] else None
        cards = [*filter(None, [frames]), *self._plots()] or [self._files()]
        for name in self._figures(".csv"):
            own = (card for card in cards if card.link == name.removesuffix("csv") + "png")
            card = next(own, None) or _main_card(cards)
            card.tables = [*card.tables, (name, self._is_old(self._output.root / name))]
        cards[0].failure = self._failure and without_colours(self._failure).partition("\n")[0]
        cards[0].is_unfinished = self._is_unfinished
        cards[0].finding = self._record["findings"].get(self._name)
        return cards

    def _is_old(self, file: Path) -> bool:
        return self.is_in_doubt and (stamp(file) or (0, 0))[1] < self._record["started"] * 1e9

    def _frames(self) -> Card | None:
        planned, plan, movie = self._planned, self._record["plan"], self._output.movie(*self._key)
        formats, total = planned["formats"], planned["frames"]
        spans = planned["positions"]
        planned_positions = [n for first, last in spans for n in range(first, last + 1)]
        pngs = _within(frame_files(self._output, *self._key), planned_positions)
        has_movie = "mp4" in formats and is_there(movie)
        card = replace(self._blank, kind="frames")
        card.folder = self._name if pngs or {"npy", "vtp"}.intersection(formats) else None
        player = {"fps": planned["fps"], "timeline": planned.get("timeline")}
        if has_movie and not (pngs and self._is_old(movie)):
            index = _poster_index(positions := planned_positions)
            source, card.is_old = movie, self._is_old(movie)
            player |= {"timeline": None} if card.is_old else {}  # it may have other steps
            player["is_growing"] = bool(plan.get("following"))
        elif pngs:
            index = _poster_index(positions := [int(file.stem) for file in pngs])
            source, player["folder"] = pngs[index], self._name
            card.count = f"{len(pngs):,} of " * (len(pngs) < total) + counted(total, "frame")
            if old := sum(map(self._is_old, pngs)):
                card.count += f", {old:,} from an earlier run"
            card.files = [(f"{self._name}.mp4", True)] * has_movie
        else:
            return None
        if self._record["state"] == "running" and plan.get("following"):
            picture = latest_frame(self._output, *self._key, bool(pngs), self._record["started"])
        else:
            picture, player["poster"] = poster(self._output, source, index), positions[index]
        card.link = str(source.relative_to(self._output.root))
        card.poster = base64.b64encode(picture).decode() if picture else None
        card.is_moving = len(positions) > 1
        card.player = player | {"positions": _spans(positions)}
        return card

    def _figures(self, ending: str) -> list[str]:
        names = (name for name in self._planned.get("figures", ()) if name.endswith(ending))
        return [name for name in names if is_there(self._output.root / name)]

    def _plots(self) -> Iterator[Card]:
        for name in self._figures(".png"):
            card = replace(self._blank, title=Path(name).stem, name=name, link=name, kind="plot")
            card.is_old = self._is_old(self._output.root / name)
            yield card

    def _files(self) -> Card:
        folder = self._output.frames(*self._key)
        found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
        files = sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(12), str(file)))
        linked = [
            (str(file.relative_to(self._output.root)), self._is_old(file))
            for file in files[:_MOST_FILES_LINKED]
        ]
        card = replace(self._blank, files=linked, count=counted(len(files), "file") * bool(files))
        card.folder = self._name if len(files) > len(linked) else None
        return card


def _main_card(cards: Sequence[Card]) -> Card:
    """Of an output's cards, the one for the tables that have no plot of their own."""
    return next((card for card in cards if card.kind == "plot"), cards[0])


def _within(frames: Sequence[Path], positions: Sequence[int]) -> list[Path]:
    """Their folder may also hold frames of steps that are no longer chosen."""
    names = {f"{n:06d}" for n in positions}
    return [file for file in frames if file.stem in names]


def _poster_index(positions: Sequence[int]) -> int:
    """Well into the movie, as flows start dull, but near the key frame that begins a chunk."""
    index = len(positions) * 2 // 3
    start = positions[index] // STEPS_PER_TASK * STEPS_PER_TASK
    return bisect.bisect_left(positions, start) or min(index, _MOST_FRAMES_DECODED)


def _spans(positions: Iterable[int]) -> list[list[int]]:
    runs = itertools.groupby(enumerate(positions), lambda pair: pair[1] - pair[0])
    return [[run[0][1], run[-1][1]] for run in (list(pairs) for _, pairs in runs)]
