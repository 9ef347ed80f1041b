"""The first looks of a run that follows its solver."""

import time

import pytest

from tests.store.projects import solve
from tests.support.campaigns import write_campaign
from vizdask.config.campaign.load import load_campaign
from vizdask.planning.following.start import start_watching
from vizdask.planning.following.watch import CaseWatch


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
