"""`index.html`: the gallery and the report, in one file that needs no network."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from vizdask._util.files import is_there, refresh
from vizdask.reporting.cost import held_span
from vizdask.reporting.record import last_with_work
from vizdask.reporting.web.pages import render_page
from vizdask.reporting.web.posters import frame_files, latest_frame, poster
from vizdask.reporting.web.timeline import timeline
from vizdask.store.event_log import Event
from vizdask.store.paths import OutputFolder
from vizdask.store.summaries import publishing_summary

_POSTER_THREADS = 4
_MOST_FILES_LINKED = 8
_MOST_ROWS = 200


def write_report(output: OutputFolder, record: dict[str, Any]) -> Path:
    worked = last_with_work(output, record)
    with ThreadPoolExecutor(min(_POSTER_THREADS, len(os.sched_getaffinity(0)))) as threads:
        cards = list(threads.map(lambda r: _card(output, r, record), record["plan"]["renders"]))
    views: dict[str, list[dict[str, Any]]] = {}
    for card in cards:
        views.setdefault(card["view"], []).append(card)
    nodes, ticks = timeline(worked)
    campaign = Path(record["plan"]["campaign"])
    page = render_page(
        "report.html",
        title=record["plan"].get("name")
        or (campaign.parent.name if campaign.stem == "vizdask" else campaign.stem),
        state=record["state"],
        record=record,
        worked=worked,
        views=views,
        nodes=nodes,
        ticks=ticks,
        memory=_memory(worked),
        gpu_jobs=_gpu_jobs(worked),
        sizes=_sizes(record["advice"] or worked["advice"]),
        advice=record["advice"] or worked["advice"],
        most_rows=_MOST_ROWS,
    )
    with publishing_summary(output, output.report) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return output.report


def _card(output: OutputFolder, render: Event, record: dict[str, Any]) -> dict[str, Any]:
    view, variable = render["view"], render["variable"]
    name, movie = f"{view}/{variable}", output.movie(view, variable)
    refresh(output.frames(view, variable))
    has_movie = is_there(movie) and "mp4" in render.get("formats", ["mp4"])
    frames = frame_files(output, view, variable) if render["frames"] else []
    is_growing = record["state"] == "running" and record["plan"].get("following")
    if is_growing:
        picture = latest_frame(output, view, variable, bool(frames), record["started"])
    else:
        picture = poster(output, view, variable, has_movie) if has_movie or frames else None
    others = [] if picture else sorted(output.frames(view, variable).glob("*"))
    failures = [failure["why"] for failure in record["failures"] if name in failure["outputs"]]
    return {
        "label": None,
        "fps": None,
        "positions": None,
        **render,
        "movie": f"{name}.mp4" if has_movie else None,
        "frame": f"{name}/{frames[-1 if is_growing else len(frames) * 2 // 3].name}"
        if frames
        else None,
        "poster": picture and base64.b64encode(picture).decode(),
        "files": [f"{name}/{file.name}" for file in others[:_MOST_FILES_LINKED]],
        "more_files": max(len(others) - _MOST_FILES_LINKED, 0),
        "failure": next(iter(failures), None),
        "finding": record["findings"].get(name),
        "is_unfinished": name in record["unfinished"],
    }


def _memory(record: dict[str, Any]) -> list[dict[str, Any]]:
    """For each pool that had a job: what a task was given, and what the largest took."""
    pools: dict[tuple[Any, ...], dict[str, Any]] = {}
    of_job = {}
    for job in record["jobs"]:
        asked = job.get("task_bytes") or job["memory_mib"] * 2**20 // job["workers"]
        blank = {"partition": job["partition"], "stage": job["stage"], "asked": asked}
        blank |= {"peak": None, "largest": None, "attempts": 0}
        of_job[job["job"]] = pools.setdefault((job["partition"], job["stage"], asked), blank)
    for attempt in record["attempts"]:
        pool = of_job[attempt["job"]]
        pool["attempts"] += 1
        if (attempt["peak_bytes"] or 0) > (pool["peak"] or 0):
            pool.update(peak=attempt["peak_bytes"], largest=attempt["name"])
    return [pool for pool in pools.values() if pool["attempts"]]


def _gpu_jobs(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that held a GPU, with the seconds for which they did."""
    return [
        job | {"seconds": span[1] - span[0]}
        for job in record["jobs"]
        if job["gpus"] and (span := held_span(job, record))
    ]


def _sizes(advice: list[dict[str, Any]]) -> dict[str, str]:
    """By stage, where a node can hold it."""
    return {pool["stage"]: pool["memory"] for pool in advice if pool.get("workers")}
