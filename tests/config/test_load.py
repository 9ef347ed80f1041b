import pytest

from vizdask.config.campaign import times
from vizdask.config.campaign.load import load_campaign
from vizdask.config.campaign.schema import Times
from vizdask.config.yamlfile import read_yaml
from vizdask.errors import InputError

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
    assert times.choose(steps, Times.model_validate({"after": 0.3})) == [3, 4]
    assert times.choose([0, 1e-40, *steps], Times.model_validate({"after": 0, "to": 0.1})) == [1, 2]


def test_time_labels_have_equal_decimals():
    assert times.labels([60.5, 61, 0.1 + 0.2]) == ["60.5", "61.0", "0.3"]
    assert times.labels([0, 0.06283185631, 6.220353603]) == ["0.0000", "0.0628", "6.2204"]


def test_keys_without_values_may_stand_in_brackets(tmp_path):
    raw = CLEAN.replace("{p: {range: [0, 1]}, U: {range: [0, 1]}}", "{p:, U:}").encode()
    assert list(load(tmp_path, raw).variables) == ["p", "U"]


def test_a_file_at_the_limits_is_read_with_its_lines(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("a: " + "[" * 31 + "1" + "]" * 31 + "\nb:\n" + "- 1\n" * (200_000 - 34))
    document = read_yaml(path)
    assert len(document.lines) == 200_000
    assert document.place("b", 199_965).line == 199_968


@pytest.mark.parametrize(
    "text",
    [
        "a: &a [*a]",
        "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
    ],
    ids=["endless", "vast"],
)
def test_aliases_that_pass_the_limits_are_blamed(text, tmp_path):
    with pytest.raises(InputError, match=r"vizdask\.yaml:\d+: .* Check its aliases"):
        load(tmp_path, text.encode())
