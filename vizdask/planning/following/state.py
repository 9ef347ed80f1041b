"""What a plan is told by a run that follows its solver."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vizdask.errors import InputError
from vizdask.sources.model import Source, Step


@dataclass(frozen=True)
class Window:
    """The newest steps of a case. A plan that sees no others costs the same at every step."""

    since: float = -math.inf  # the time of its first step, which begins a chunk
    position: int = 0  # of that step's frame
    anchors: frozenset[str] = frozenset()  # earlier steps that set a camera or hold the mesh

    def holds(self, step: Step) -> bool:
        return step.time >= self.since or step.name in self.anchors


@dataclass(frozen=True)
class Sighting:
    """A case as it was last seen."""

    source: Source | InputError
    steps: Sequence[Step]  # those of the window that the solver has finished
    window: Window
    is_at_work: bool  # its solver has written lately, so it may purge


@dataclass(frozen=True)
class Following:
    sightings: Mapping[Path, Sighting] = field(default_factory=dict)
    is_continued: bool = False  # an earlier plan has checked the store and cleared the way
    is_over: bool = False  # the solver has ended, so nothing is provisional
