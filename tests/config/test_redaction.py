import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from vizdask.config.redaction import Redactor

KEYS = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9+/@._-]{11,40}={0,2}", fullmatch=True)
LINES = [
    "export KEY={}",
    'export A=1 KEY="{}"; module load x',
    "KEY='{}'\nexport KEY",
    "setenv KEY {}",
]


def started(profile, script):
    plan = {"campaign": "/c.yaml", "pools": [{"job_script": script}, {"job_script": None}]}
    files = {"/c.yaml": "views: {setup: {slice: {z: 0}}}", "/site.yaml": profile}
    return {"event": "run_started", "plan": plan, "provenance": {"files": files}}


@given(KEYS, st.sampled_from(LINES), st.booleans(), st.sampled_from([None, '"', "|"]))
def test_no_way_of_writing_a_setup_line_gets_through(key, line, is_list, style):
    line = line.format(key)
    data = {"account": "wings", "setup": [line] if is_list else line}
    event = started(yaml.safe_dump(data, default_style=style), f"#!/bin/sh\n{line}\nworker\n")
    redact = Redactor()
    clean = redact(event)
    failure = redact({"event": "task_failed", "why": f"Its log:\n  | bad key {key}!"})
    assert key not in json.dumps([clean, failure])
    assert failure["why"] == "Its log:\n  | bad key (left out)!"
    assert clean["plan"]["pools"][0]["job_script"] == "#!/bin/sh\n# setup (left out)\nworker\n"
    assert clean["provenance"]["files"] == {
        "/c.yaml": event["provenance"]["files"]["/c.yaml"],
        "/site.yaml": "account: wings\nsetup: (left out)\n",
    }
    assert Redactor()(clean) == clean


def test_a_key_that_a_program_repeats_goes_and_what_explains_a_fault_stays():
    setup = [
        "module load gcc/13.2.0",
        "export A=/Zm9vYmFy B=first,Second2 C=/usr/lib64",
        "login Pa55word",
    ]
    quoted = "  | /Zm9vYmFy Second2 Pa55word: no gcc/13.2.0 in /usr/lib64"
    assert Redactor([yaml.safe_dump({"setup": setup})]).message(quoted) == (
        "  | (left out) (left out) (left out): no gcc/13.2.0 in /usr/lib64"
    )


@pytest.mark.parametrize(
    "profile",
    [
        "paraview: {setup: &lines [KEY_0123456789]}\nsetup: *lines",
        "<<: {setup: [login --key KEY_0123456789]}",
        "container: {image: /a.sif, arguments: [--env, 'K=KEY_0123456789']}",
        "setup:\nmax_nodes: 2 # KEY_0123456789",
    ],
)
def test_nor_does_a_key_in_another_place(profile):
    assert "KEY_0123456789" not in json.dumps(Redactor()(started(profile, "")))
