"""`index.html`: the gallery and the report, in one file that needs no network."""

from pathlib import Path
from typing import Any

from vizdask.clusters.hardware.barricade import WORKER_BYTES
from vizdask.reporting.cost import held_span
from vizdask.reporting.messages import parse_message
from vizdask.reporting.record import last_with_work
from vizdask.reporting.web.cards import gallery_cards
from vizdask.reporting.web.pages import render_page
from vizdask.reporting.web.timeline import timeline
from vizdask.store.paths import OutputFolder
from vizdask.store.summaries import publishing_summary

_MOST_ROWS = 200


def write_report(output: OutputFolder, record: dict[str, Any]) -> Path:
    worked = last_with_work(output, record)
    nodes, ticks = timeline(worked)
    campaign = Path(record["plan"]["campaign"])
    page = render_page(
        "report.html",
        title=record["plan"].get("name")
        or (campaign.parent.name if campaign.stem == "vizdask" else campaign.stem),
        state=record["state"],
        record=record,
        worked=worked,
        cards=gallery_cards(output, record),
        parse_message=parse_message,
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


def _memory(record: dict[str, Any]) -> list[dict[str, Any]]:
    """For each pool that had a job: what a task asked for, its limit, and the largest peak."""
    pools: dict[tuple[Any, ...], dict[str, Any]] = {}
    of_job = {}
    for job in record["jobs"]:
        asked, limit = job["task_bytes"], job["share_bytes"] - WORKER_BYTES
        blank = {"partition": job["partition"], "stage": job["stage"], "asked": asked}
        blank |= {"limit": limit, "peak": None, "largest": None, "attempts": 0}
        of_job[job["job"]] = pools.setdefault((job["partition"], job["stage"], asked, limit), blank)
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
