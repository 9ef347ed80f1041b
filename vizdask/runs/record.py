"""`run.json`: the record of a run, made from its event log."""

from collections.abc import Iterable
from typing import Any

from vizdask.events import Event

FORMAT_VERSION = 1

_JOB_TIMES = {"job_submitted": "submitted", "job_started": "started", "job_ended": "ended"}


def build_record(events: Iterable[Event]) -> dict[str, Any]:
    record: dict[str, Any] = {"version": FORMAT_VERSION, "state": "interrupted"}
    jobs: dict[str, dict[str, Any]] = {}
    attempts, failures, warnings = [], [], []
    ranges, coverage, peaks = {}, {}, dict[str, int]()
    for event in events:
        kind, time = event["event"], event["time"]
        facts = {key: value for key, value in event.items() if key not in ("event", "time")}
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
            if "range" in event:
                ranges[event["name"]] = event["range"]
            if "coverage" in event:
                coverage[event["name"]] = round(event["coverage"], 4)
        elif kind == "range_kept":
            ranges[event["name"]] = event["range"]
        elif kind == "task_failed":
            failures.append(facts)
        elif kind == "warning" and event["message"] not in warnings:
            warnings.append(event["message"])
    return record | {
        "jobs": list(jobs.values()),
        "attempts": attempts,
        "ranges": ranges,
        "coverage": coverage,
        "peak_bytes": peaks,
        "failures": failures,
        "warnings": warnings,
    }
