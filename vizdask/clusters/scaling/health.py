"""What failures say about a partition and its nodes: when to wait, to avoid, and to give up."""

import math
from collections import Counter
from dataclasses import dataclass, field

from vizdask.clusters.hardware.partition import Partition

MOST_REFUSALS = 3  # in a row; a site's passing hiccup looks like a refusal too
MOST_FALSE_STARTS = 3  # jobs in a row that ended before any worker connected
MOST_TAKEN = 10  # times in a row that jobs were cancelled or preempted before a worker connected
MOST_STRIKES = 3  # failures in a row on one node
BUSY_PATIENCE_S = 1800  # for a controller that does not answer, while we have no job
_LONGEST_PAUSE_S = 60
_BARRED_PAUSE_S = 600


@dataclass
class Health:
    partition: Partition
    paused_until: float = 0.0
    excluded: set[str] = field(default_factory=set)
    proven: set[str] = field(default_factory=set)  # nodes on which a task has succeeded
    given_up: str | None = None
    _refusals: int = 0
    _setbacks: int = 0
    _busy_since: float | None = None
    _false_starts: int = 0
    _taken: int = 0
    _taken_at: float = -math.inf
    _is_barred: bool = False
    _has_connected: bool = False
    _strikes: Counter[str] = field(default_factory=Counter)

    def accepted(self) -> None:
        self._refusals, self._setbacks, self._busy_since = 0, 0, None

    def refused(self, words: str, busy: bool, has_jobs: bool, now: float) -> None:
        """With jobs already in, a refusal may be a limit on their number: then we only wait."""
        self.paused_until = now + min(2**self._setbacks, _LONGEST_PAUSE_S)
        self._setbacks = min(self._setbacks + 1, 10)
        if has_jobs:
            return
        self._refusals += not busy
        self._busy_since = now if self._busy_since is None else self._busy_since
        if self._refusals >= MOST_REFUSALS or now - self._busy_since > BUSY_PATIENCE_S:
            self.given_up = f"{self.partition.name} does not accept our job: {words}"

    def connected(self) -> None:
        self._false_starts, self._taken, self._has_connected = 0, 0, True

    def barred(self, words: str, has_jobs: bool, now: float) -> None:
        """A job can never start. Those of another size may, and are left to do what they can."""
        if has_jobs:
            self.paused_until, self._is_barred = now + _BARRED_PAUSE_S, True
        else:
            self.given_up = f"{self.partition.name} cannot run our job: {words}"

    def emptied(self) -> None:
        """Its last job has gone, so there is nothing left to wait for."""
        if self._is_barred:
            self.paused_until, self._is_barred = 0.0, False

    def taken(self, words: str, submitted_at: float, has_workers: bool, now: float) -> None:
        """Before any of its workers connected. Jobs that were in the queue together count once."""
        if submitted_at > self._taken_at:
            self._taken, self._taken_at = self._taken + 1, now
        if self._taken >= MOST_TAKEN and not has_workers:
            self.given_up = (
                f"Jobs on {self.partition.name} were ended {self._taken} times in a row before "
                f"their workers connected ({words}). Ask the administrator what ends them."
            )

    def false_start(self, report: str, hung: bool, has_workers: bool, now: float) -> None:
        self._false_starts += MOST_FALSE_STARTS if hung and not self._has_connected else 1
        if self._false_starts < MOST_FALSE_STARTS:
            return
        if has_workers:
            self.paused_until = now + _LONGEST_PAUSE_S
        else:
            self.given_up = (
                f"Jobs on {self.partition.name} end before their workers connect. {report}"
            )

    def strike(self, node: str, weight: int = 1) -> bool:
        """Whether this has got the node excluded. The last node never is."""
        self._strikes[node] += weight
        if (
            node in self.excluded
            or self._strikes[node] < MOST_STRIKES
            or not self.has_other_than(node)
        ):
            return False
        self.excluded.add(node)
        return True

    def has_other_than(self, node: str) -> bool:
        """Whether the node is one of ours, and jobs could run without it."""
        names = {each.name for each in self.partition.site.nodes} if self.partition.site else set()
        return node in names and bool(names - self.excluded - {node})

    def worked(self, node: str) -> None:
        self.proven.add(node)
        self._strikes[node] = 0
