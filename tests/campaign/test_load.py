import pytest

from vizdask.campaign import times
from vizdask.campaign.load import load_campaign
from vizdask.campaign.schema import Times

CLEAN = """\
case: runs/é 1
size: [1920, 1080]
formats: [png]
constants: {small: 0.001}
stages: {base: {memory: 230GB}}
variables: {p: {range: [0, 1]}, U: {range: [0, 1]}}
views: {own: {command: [echo, "0010", "no", "12:00:00"]}}
"""


def load(tmp_path, raw):
    (tmp_path / "vizdask.yaml").write_bytes(raw)
    return load_campaign(tmp_path).campaign


@pytest.mark.parametrize(
    "raw",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace('"', "").encode(),
        CLEAN.replace("[1920, 1080]", "1920x1080").replace("[png]", "PNG").encode(),
        CLEAN.replace("0.001", "1e-3").replace("230GB", "230 gb").encode(),
        CLEAN.replace("p: {", "p: &a {").replace("U: {range: [0, 1]}", "U: {<<: *a}").encode(),
    ],
)
def test_other_spellings_give_the_clean_campaign(raw, tmp_path):
    assert load(tmp_path, raw) == load(tmp_path, CLEAN.encode())


def test_steps_are_chosen_despite_rounding():
    steps = [0.1, 0.2, 0.1 + 0.2, 0.4, 0.5]
    assert times.choose(steps, Times.model_validate({"from": 0.1, "to": 0.3, "every": 2})) == [0, 2]


def test_time_labels_have_equal_decimals():
    assert times.labels([60.5, 61, 0.1 + 0.2]) == ["60.5", "61.0", "0.3"]
    assert times.labels([0, 0.06283185631, 6.220353603]) == ["0.0000", "0.0628", "6.2204"]
