"""The report's timeline: what each worker of each node did when, as rows of bars."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from vizdask.reporting.cost import held_span

_RESOLUTION = 0.1  # percent of the width; bars closer than this are joined
_TICK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
_PUBLISHING = ("draw", "table", "join", "command")


@dataclass
class Bar:
    start: float  # in percent
    end: float
    kind: str
    title: str
    count: int = 1


@dataclass
class NodeRows:
    name: str
    rows: list[list[Bar]] = field(default_factory=list)
    free_from: list[float] = field(default_factory=list)

    def rows_for(self, workers: int, start: float, end: float) -> list[list[Bar]]:
        """A later job takes over the rows of one that has ended."""
        free = [row for row, since in enumerate(self.free_from) if since <= start][:workers]
        while len(free) < workers:
            free.append(len(self.rows))
            self.rows.append([])
            self.free_from.append(0)
        for row in free:
            self.free_from[row] = end
        return [self.rows[row] for row in free]


def timeline(record: dict[str, Any]) -> tuple[list[NodeRows], list[tuple[float, float]]]:
    """The nodes, and the axis' ticks as places and seconds."""
    origin, length = record["started"], max(record["last_seen"] - record["started"], 1e-3)

    def place(moment: float) -> float:
        return min(max(100 * (moment - origin) / length, 0), 100)

    attempts: dict[str, dict[int, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for attempt in record["attempts"]:
        attempts[attempt["job"]][attempt["index"]].append(attempt)
    nodes: dict[str, NodeRows] = {}
    spans = [(span, job) for job in record["jobs"] if (span := held_span(job, record))]
    for (start, end), job in sorted(spans, key=lambda pair: pair[0]):
        name = job.get("node") or (f"job {job['id']}" if job["id"] else record["host"] or "local")
        rows = nodes.setdefault(name, NodeRows(name)).rows_for(job["workers"], start, end)
        title = f"job {job['id']}" if job["id"] else "a worker"
        for index, row in enumerate(rows):
            row.append(Bar(place(start), place(end), "held", f"{title}, {job['stage']}: idle"))
            own = attempts[job["job"]]
            for attempt in own[index] if job["id"] else [a for part in own.values() for a in part]:
                span = place(attempt["ended"] - attempt["seconds"]), place(attempt["ended"])
                _add(row, Bar(*span, _kind(attempt, job), f"{attempt['name']}: {attempt['phase']}"))
    step = next((step for step in _TICK_STEPS if length / step <= 8), length / 8)
    ticks = [(100 * n * step / length, n * step) for n in range(int(length / step) + 1)]
    return sorted(nodes.values(), key=lambda node: node.name), ticks


def _kind(attempt: dict[str, Any], job: dict[str, Any]) -> str:
    if attempt["ending"] != "done":
        return "lost"
    return str(job["stage"]) if attempt["phase"] in _PUBLISHING else "prepare"


def _add(row: list[Bar], bar: Bar) -> None:
    last = row[-1]
    is_tiny = bar.end - bar.start < 3 * _RESOLUTION and bar.start - last.end < _RESOLUTION
    if is_tiny and (
        last.kind == bar.kind or (bar.end - last.start < _RESOLUTION and bar.kind != "lost")
    ):
        last.end, last.count = bar.end, last.count + 1
    else:
        row.append(bar)
