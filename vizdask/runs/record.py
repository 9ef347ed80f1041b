"""`run.json`: the record of a run, made from its event log."""

from collections.abc import Iterable
from typing import Any

from vizdask.engines.work import RANGE_FACTS
from vizdask.events import Event

FORMAT_VERSION = 1

_JOB_TIMES = {"job_submitted": "submitted", "job_started": "started", "job_ended": "ended"}


def build_record(events: Iterable[Event]) -> dict[str, Any]:
    record: dict[str, Any] = {"version": FORMAT_VERSION, "state": "interrupted"}
    jobs: dict[str, dict[str, Any]] = {}
    attempts, failures, warnings = [], [], []
    ranges: dict[str, dict[str, Any]] = {fact: {} for fact in RANGE_FACTS}
    coverage, peaks = dict[str, float](), dict[str, int]()
    for event in events:
        kind, time = event["event"], event["time"]
        facts = {key: value for key, value in event.items() if key not in ("event", "time")}
        for fact in ranges.keys() & event.keys():
            ranges[fact][event["name"]] = event[fact]
        if kind == "run_started":
            record.update(started=time, vizdask=event["vizdask"], plan=event["plan"])
        elif kind == "run_ended":
            record.update(ended=time, state=event["state"], stopped_because=event["why"])
        elif kind in _JOB_TIMES:
            jobs.setdefault(event["job"], {}).update(facts, **{_JOB_TIMES[kind]: time})
        elif kind == "job_placed":
            jobs[event["job"]]["node"] = event["node"]
        elif kind == "attempt_ended":
            attempts.append({**facts, "ended": time})
            stage = jobs[event["job"]]["stage"]
            if event["peak_bytes"]:
                peaks[stage] = max(peaks.get(stage, 0), event["peak_bytes"])
            if "coverage" in event:
                least = min(event["coverage"], coverage.get(event["name"], 1.0))
                coverage[event["name"]] = round(least, 4)
        elif kind == "task_failed":
            failures.append(facts)
        elif kind == "warning" and event["message"] not in warnings:
            warnings.append(event["message"])
    return record | {
        "jobs": list(jobs.values()),
        "attempts": attempts,
        "ranges": ranges["range"],
        "delta_ranges": ranges["delta_range"],
        "coverage": coverage,
        "peak_bytes": peaks,
        "failures": failures,
        "warnings": warnings,
    }
