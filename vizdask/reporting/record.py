"""`run.json`: the record of a run, made from its event log."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from vizdask._util.files import stamp, write_json
from vizdask.clusters.cleanup_watchdog import cleanup_watchdog
from vizdask.clusters.hardware.activity import ACTIVITIES
from vizdask.reporting.cost import cost, gpu_use
from vizdask.reporting.run_state import facts_of
from vizdask.store.event_log import Event, is_last_plan, read_run
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Receipt
from vizdask.store.summaries import publishing_summary
from vizdask.tasks.movies.ranges import RANGE_FACTS

FORMAT_VERSION = 1

_JOB_TIMES = {"job_submitted": "submitted", "job_started": "started", "job_ended": "ended"}
_COST = ("jobs", "bill", "peak_bytes", "gpu_energy", "gpu_activity")
_LISTS = {"task_failed": "failures", "task_retried": "retries"}


def write_record(output: OutputFolder, is_live: bool = False) -> dict[str, Any]:
    record = build_record(read_run(output.events)) | ({"state": "running"} if is_live else {})
    if (worked := last_with_work(output, record)) is not record:
        record |= {key: worked[key] for key in _COST} | {"cost_of": worked["name"]}
    with publishing_summary(output, output.record) as temporary:
        temporary.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return record


@contextmanager
def recorded_as_running(output: OutputFolder) -> Iterator[dict[str, Any]]:
    """Unless the block writes its end, the run is left as interrupted, even if we are killed."""
    record, if_killed = write_record(output, is_live=True), output.private / "interrupted.json"
    running = stamp(output.record)
    write_json(if_killed, record | {"state": "interrupted"}, indent=1)
    Receipt(output.summaries, output).record(output.record, "", if_killed)
    with cleanup_watchdog(["mv", "-f", str(if_killed), str(output.record)], os.environ):
        try:
            yield record
        finally:
            if stamp(output.record) == running:
                if_killed.replace(output.record)
            if_killed.unlink(missing_ok=True)


def last_with_work(output: OutputFolder, record: dict[str, Any]) -> dict[str, Any]:
    """A run that found nothing to do keeps the figures of the last one that did something."""
    if record["plan"]["tasks"]["to_run"] or not output.earlier_events.exists():
        return record
    return build_record(read_run(output.earlier_events))


def build_record(events: Iterable[Event]) -> dict[str, Any]:
    """A run that was killed has no `ended`."""
    record: dict[str, Any] = {"version": FORMAT_VERSION, "state": "interrupted"}
    record |= {key: [] for key in ("attempts", "retries", "failures", "warnings", "advice")}
    record |= {key: {} for key in ("ranges", "delta_ranges", "coverage", "peak_bytes")}
    record |= {"findings": {}, "gpu_energy": {}, "gpu_activity": {}}
    jobs: dict[str, dict[str, Any]] = {}
    done = Counter[str]()
    under_way: dict[str, dict[str, Any]] = {}
    for event in events:
        kind, time = event["event"], event["time"]
        facts = facts_of(event)
        for fact in event.keys() & RANGE_FACTS:
            record[f"{fact}s"][event["name"]] = event[fact]
        if kind == "accounts":
            for job in jobs.values():
                job.update(event["jobs"].get(job["job"], {}))
            continue
        record["last_seen"] = time
        if kind == "run_started":
            record.update(started=time, vizdask=event["vizdask"], plan=event["plan"])
            record.update(event["provenance"], name=event["run"])
        elif kind == "plan_extended":
            if is_last_plan(event):
                record["failures"], done = [], Counter(_tasks_by_output(record))
            record["plan"] = _extended(record["plan"], event["plan"])
        elif kind == "run_ended":
            record.update(ended=time, state=event["state"], stopped_because=event["why"])
        elif kind in _JOB_TIMES:
            jobs.setdefault(event["job"], {}).update(facts, **{_JOB_TIMES[kind]: time})
        elif kind == "job_placed":
            jobs[event["job"]].update(facts)
        elif kind == "task_started":
            under_way[event["task"]] = event
        elif kind == "attempt_ended":
            under_way.pop(event["task"], None)
            _note_gpu(record, event["job"], facts.pop("gpu_readings", {}))
            _note_attempt(record, facts | {"ended": time}, jobs[event["job"]]["stage"])
        elif kind == "pulse":
            for worker in event["workers"]:
                _note_gpu(record, worker["job"], worker.get("gpu", {}))
        elif kind == "task_done":
            done[event["name"]] += 1
        elif kind in _LISTS:
            record[_LISTS[kind]].append(facts)
        elif kind == "advice":
            record["advice"] = event["pools"]
        elif kind == "warning":
            record["warnings"].append(event["message"])
            record["findings"].update(event.get("finding", {}))
    record["attempts"] += [
        _cut_off(start, jobs[start["job"]].get("ended", record["last_seen"]))
        for start in under_way.values()
    ]
    tasks = _tasks_by_output(record)
    record["unfinished"] = [name for name, count in tasks.items() if done[name] < count]
    record.update(jobs=[job for job in jobs.values() if "id" in job])
    for job in record["jobs"]:
        job["gpu_use"] = gpu_use(job["job"], record)
    record.update(warnings=list(dict.fromkeys(record["warnings"])))
    return record | {"bill": cost(record)}


def _extended(plan: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Beside a solver, a plan has the times of only its newest frames."""
    timelines = dict(plan.get("timelines", {}))
    for name, line in more.get("timelines", {}).items():
        spans = timelines[name]["spans"] if name in timelines else []
        earlier = [span for span in spans if span[0] < line["spans"][0][0]]
        timelines[name] = line | {"spans": earlier + line["spans"]}
    return plan | more | {"timelines": timelines}


def _tasks_by_output(record: dict[str, Any]) -> dict[str, int]:
    return {f"{r['view']}/{r['variable']}": r["tasks"] for r in record["plan"]["renders"]}


def _note_attempt(record: dict[str, Any], attempt: dict[str, Any], stage: str) -> None:
    record["attempts"].append(attempt)
    if attempt["peak_bytes"]:
        record["peak_bytes"][stage] = max(record["peak_bytes"].get(stage, 0), attempt["peak_bytes"])
    if "coverage" in attempt:
        least = min(attempt["coverage"], record["coverage"].get(attempt["name"], 1.0))
        record["coverage"][attempt["name"]] = round(least, 4)


def _cut_off(start: Event, ended: float) -> dict[str, Any]:
    """An attempt that the run's end overtook. Its worker was busy, not idle."""
    facts = facts_of(start)
    seconds = round(max(ended - start["time"], 0), 3)
    return facts | {"ending": "unfinished", "ended": ended, "seconds": seconds, "peak_bytes": None}


def _note_gpu(record: dict[str, Any], job: str, gpu: dict[str, Any]) -> None:
    """For each GPU and job: the energy counter's first and last reading, and the activity.

    Each worker gives means since its own start, so those over the longest time count.
    """
    if "counted_s" in gpu:
        by_job = record["gpu_activity"].setdefault(gpu["uuid"], {})
        if gpu["counted_s"] > by_job.get(job, {}).get("counted_s", 0):
            by_job[job] = {key: gpu[key] for key in (*ACTIVITIES, "counted_s") if key in gpu}
    if "joules" in gpu:
        span = record["gpu_energy"].setdefault(gpu["uuid"], {}).setdefault(job, [gpu["joules"]] * 2)
        span[:] = min(span[0], gpu["joules"]), max(span[1], gpu["joules"])
