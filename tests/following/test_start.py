"""The first looks and the words of a run that follows its solver."""

import io
import shutil
import time

import pytest
from rich.console import Console

from tests.store.projects import solve
from tests.support.campaigns import write_campaign
from vizdask.config.campaign.load import load_campaign
from vizdask.planning.describe import describe_plan
from vizdask.planning.following.start import start_watching
from vizdask.planning.following.watch import CaseWatch
from vizdask.planning.plan import Options, make_plan
from vizdask.reporting.run_state import RunState
from vizdask.reporting.terminal.progress import TerminalDisplay


@pytest.mark.parametrize("seconds_for_a_look", [0, 0.8])
def test_a_step_that_was_just_written_counts_in_every_case(
    seconds_for_a_look, tmp_path, monkeypatch
):
    def look(watch, quickly=CaseWatch.look):
        quickly(watch)
        time.sleep(seconds_for_a_look)

    monkeypatch.setattr(CaseWatch, "look", look)
    a, b, baseline = (solve(tmp_path / name, [1]) for name in ("a", "b", "baseline"))
    keys = {"case": None, "cases": [a, b], "baseline": baseline, "variables": {"d": {"delta": "p"}}}
    watches = start_watching(load_campaign(write_campaign(tmp_path, **keys)))
    assert [[step.name for step in watch.steps] for watch in watches.values()] == [["1"]] * 3


@pytest.mark.parametrize("state", ["start conditions", "no step", "no case"])
def test_only_a_case_that_cannot_be_read_is_named_as_the_cause_of_waiting(tmp_path, state):
    case = solve(tmp_path / "case", [0])
    for folder in {"no step": case.glob("processor*/0"), "no case": [case]}.get(state, ()):
        shutil.rmtree(folder)
    campaign = write_campaign(tmp_path, case=case, times={"after": 0})
    words = describe_plan(make_plan(Options(campaign, follow=True)))["following"]
    assert words.startswith("Waiting for the solver")
    assert (campaign.name in words) == (state == "no case")


def test_frames_that_are_drawn_again_at_the_end_count_once():
    plan = {"frames": {"total": 70, "to_render": 120}, "tasks": {"to_run": 9}}
    state = RunState({"plan": plan}, frames=100)
    display = TerminalDisplay(Console(file=(said := io.StringIO())), state)
    display({"event": "task_done", "time": time.time(), "name": "cut/p"})
    assert "50/70 frames" in said.getvalue()
