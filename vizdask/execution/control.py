"""Steering a run from another process."""

import time
from pathlib import Path
from typing import Any

from vizdask._util.files import refresh, remove
from vizdask.clusters.batch import held_times, ledger
from vizdask.config.campaign.load import DEFAULT_NAME, load_campaign
from vizdask.config.campaign.schema import DEFAULT_OUTPUT
from vizdask.config.units import counted
from vizdask.errors import Place
from vizdask.planning.overrides import folder_of_case
from vizdask.reporting.record import build_record, write_record
from vizdask.store.event_log import append_event, read_run
from vizdask.store.ownership import refusal
from vizdask.store.paths import OutputFolder
from vizdask.store.run_list import live_runs_in
from vizdask.store.run_lock import ask, live_owner, run_lock
from vizdask.store.summaries import foreign_summaries

_STOP_PATIENCE_S = 120


def find_output(path: Path, case: Path | None = None) -> OutputFolder:
    """An output folder itself, or that of a campaign, or of the campaign's run with that case."""
    output = OutputFolder(path.resolve())
    if case or (not _has_run(output) and (path.is_file() or (path / DEFAULT_NAME).is_file())):
        source = load_campaign(path, ignored=("case", "cases", "baseline"))
        root = source.resolve(source.campaign.output)
        output = OutputFolder(folder_of_case(source, case.resolve()) if case else root)
    # A result that was run without a campaign has its output beside it.
    for each in (output, OutputFolder(output.root / DEFAULT_OUTPUT)):
        if _has_run(each):
            return each
    raise Place(output.root).error(
        "vizdask has not run here. Name a run's output folder, as 'vizdask list' gives it."
    )


def _has_run(output: OutputFolder) -> bool:
    """Also if its first run is still planning."""
    refresh(output.private)  # a run on another node may have just made it
    return output.private.is_dir() or bool(live_runs_in(output))


def scale(
    output: OutputFolder, partition: str | None, max_nodes: int, profiles: Path | None
) -> str:
    if not live_owner(output):
        raise Place(output.root).error("no run is live here. Start one with 'vizdask run'.")
    request = {
        "verb": "scale",
        "partitions": [name.strip() for name in (partition or "").split(",") if name.strip()],
        "max_nodes": max_nodes,
        "profiles": profiles and str(profiles.resolve()),
    }
    return ask(output, request)


def cancel(output: OutputFolder) -> str:
    was_live = live_owner(output)
    if was_live:
        ask(output, {"verb": "cancel"})
        deadline = time.monotonic() + _STOP_PATIENCE_S
        while live_owner(output) and time.monotonic() < deadline:
            time.sleep(0.2)
        time.sleep(0.1)  # it gives up its lock just after its signature
    with run_lock(output):
        left = ledger.clear(output.private)
        remove(output.private / "keys")
    if was_live:
        return "The run has stopped and its jobs are cancelled. Run it again to go on."
    return f"No run is live here. {counted(left, 'job')} of earlier runs had to be cancelled."


def current_record(output: OutputFolder) -> dict[str, Any]:
    """For a run that was killed, its jobs' ends are looked up, and `run.json` is completed."""
    record = build_record(read_run(output.events))
    if foreign := foreign_summaries(output):
        raise refusal(foreign, output, "Move them away.")
    if live_owner(output):
        return record if "ended" in record else record | {"state": "running"}
    unknown = [job for job in record["jobs"] if "held_until" not in job]
    with run_lock(output):
        if held := held_times(record["name"], unknown):
            append_event(output.events, "accounts", jobs=held)
        return write_record(output)
