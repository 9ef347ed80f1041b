"""Campaigns that are given as Python's values, and what a run gives back."""

import asyncio
import gc
import json
import os
import signal
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
import yaml

import vizdask
from tests.python.projects import MID, plate
from tests.support.campaigns import in_process, write_campaign
from tests.support.minislurm import wait_for
from vizdask.config.campaign.load import campaign_in, load_campaign
from vizdask.config.python_values import document_of


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pythons_values_mean_what_the_yaml_does(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", "runs")
    (tmp_path / "vizdask.yaml").write_text(
        """
        cases: {0: $RUNS/a, 2.5: {case: $$RUNS/b, constants: {q: 0.1}}}
        size: [64, 32]
        annotations: no
        variables: {p: {range: [-1, 1], lines: [0, 1, 2]}, U: }
        views: {v: {slice: {z: 0.5}, camera: +z, variables: [U, p]}}
    """.replace("\n        ", "\n")
    )
    given = {
        "cases": {
            0: "$RUNS/a",
            2.5: {"case": Path("$RUNS/b"), "constants": {"q": np.float32(0.1)}},
        },
        "size": (np.int64(64), 32),
        "annotations": np.False_,
        "variables": {"p": {"range": np.array([-1.0, 1.0]), "lines": range(3)}, "U": None},
        "views": {"v": {"slice": {"z": np.array(0.5)}, "camera": "+z", "variables": {"p", "U"}}},
    }
    for each in (given, vizdask.Campaign(given), vizdask.Campaign(**given)):
        assert campaign_in(document_of(each)).campaign == load_campaign(tmp_path).campaign
    assert given["views"]["v"]["camera"] == "+z"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fsp": 3}, "campaign['fsp']: unknown key 'fsp'. Did you mean 'fps'?"),
        ({"size": (64, "x")}, "campaign['size'][1]: expected a valid integer"),
        ({"fps": np.nan}, "campaign['fps']: expected a finite number"),
        ({"views": {"v": {"slice": len}}}, "campaign['views']['v']['slice']: expected text, a"),
        ({"cases": {1: "a", "1": "b"}}, "campaign['cases']: '1' is given twice"),
        ({"case": "$UNSET/a"}, "campaign['case']: $UNSET in"),
        ({"case": "absent"}, "campaign['case']: /"),
        ({"variables": {"c": {"expr": "pp"}}}, "campaign['variables']['c']['expr']: the formula"),
    ],
)
def test_an_error_names_the_keys_and_no_file(keys, message, tmp_path):
    plate(tmp_path / "case")
    with pytest.raises(vizdask.InputError) as caught:
        vizdask.plan({"case": "case", "views": MID} | keys)
    assert str(caught.value).startswith(message)


def test_a_campaign_is_checked_at_once_and_cannot_change():
    with pytest.raises(vizdask.InputError, match="unknown key 'veiws'"):
        vizdask.Campaign(veiws=MID)
    loop = {}
    loop["views"] = loop
    with pytest.raises(vizdask.InputError, match="contain itself"):
        vizdask.Campaign(loop)
    first = vizdask.Campaign(case="a", views=MID)
    first["views"].clear()
    assert dict(vizdask.Campaign(first, case="b")) == {"case": "b", "views": MID}


def test_a_dict_runs_resumes_from_elsewhere_and_is_reported(tmp_path, monkeypatch, capsys):
    case, out = plate(tmp_path / "aoa<0>"), tmp_path / "out"
    views = MID | {"c": {"command": ["sh", "-c", "echo > {output}/a.txt # hunter2hunter2"]}}
    campaign = {"case": case, "output": out, "variables": ["p"], "views": views, "size": (64, 64)}
    campaign |= {"annotations": False, "formats": ("mp4", "png", "vtp")}
    campaign["notify"] = ["sh", "-c", f"touch {tmp_path}/{{state}}", "token123456"]
    result = vizdask.run(campaign)
    expected = {"v": {"p": [out / "v/p.mp4", out / "v/p", out / "v/p.pvd"]}}
    expected["c"] = {"p": [out / "c/p/a.txt"]}
    assert result.outputs == vizdask.load(out).outputs == {"aoa<0>": expected}
    assert "Results are in" in capsys.readouterr().out and (tmp_path / "done").exists()
    assert result._repr_html_().count("data:image/jpeg;base64,") == 1
    written = [file.read_bytes() for file in out.rglob("*") if file.is_file()]
    assert not any(b"token123456" in content for content in written)
    assert "hunter2" not in (out / ".vizdask/contents.json").read_text()
    (text, *_) = json.loads((out / "run.json").read_text())["files"].values()
    assert yaml.safe_load(text)["views"] == views
    assert "done" in in_process("status", out).output + in_process("list").output

    monkeypatch.chdir(case)
    assert vizdask.run(vizdask.Campaign(campaign), quiet=True).outputs == result.outputs
    assert capsys.readouterr() == ("", "")
    redrawn = campaign | {"variables": {"p": {"cmap": "gray"}}, "views": MID}
    assert not any("cannot be made again" in note for note in vizdask.plan(redrawn)["notes"])
    for other in (redrawn | {"name": "other"}, write_campaign(tmp_path, **redrawn)):
        assert "they are from a campaign in Python" in " ".join(vizdask.plan(other)["notes"])


def test_in_a_notebook_a_run_shows_a_bar_and_an_interrupt_stops_it(tmp_path, monkeypatch):
    shown = []

    def display(bundle, **options):
        shown.append(bundle["text/html"])
        return types.SimpleNamespace(update=display)

    shell = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", shell)
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    views = {"v": {"command": ["sh", "-c", "touch begun; sleep 100"]}}

    def interrupt():
        wait_for((tmp_path / "begun").exists)
        os.kill(os.getpid(), signal.SIGINT)

    async def cell():
        return vizdask.run({"variables": ["p"], "views": views, "output": "<b>"})

    threading.Thread(target=interrupt).start()
    result = (loop := asyncio.new_event_loop()).run_until_complete(cell())
    loop.close()
    assert result.state == json.loads((tmp_path / "<b>/run.json").read_text())["state"]
    assert result.state == "interrupted" and "<progress" in shown[0] and "0/1 tasks" in shown[0]
    assert "/&lt;b&gt;</code>" in result._repr_html_()


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_run_leaves_the_programs_frozen_objects_as_they_were(is_frozen, tmp_path):
    keys = {"case": plate(tmp_path / "case"), "variables": ["p"], "views": MID, "formats": ["npy"]}
    gc.unfreeze()
    earlier = []
    if is_frozen:
        gc.freeze()
    later = []
    try:
        assert vizdask.run(keys, quiet=True).state == "done"
        thawed = set(map(id, gc.get_objects()))
        assert (id(earlier) in thawed, id(later) in thawed) == (not is_frozen, True)
    finally:
        gc.freeze()
