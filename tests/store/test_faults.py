"""What a killed process or a failing disk does to the output folder."""

import errno
import os
import resource
from pathlib import Path

import pytest

from tests.store.projects import VIEWS, frames, purge, run, solve
from tests.support.campaigns import in_process
from vizdask._util import files
from vizdask._util.files import read_json
from vizdask.errors import InputError
from vizdask.planning.reruns.outputs import remove_temporaries
from vizdask.store.event_log import EventLog


def test_a_partial_file_is_removed_wherever_a_run_writes(tmp_path):
    solve(tmp_path / "case", [1, 2])
    command = ["sh", "-c", 'cp first.png "$1"', "-", "{output}", "{times}"]
    run(tmp_path)
    (tmp_path / "out/cut/p/000000.png").rename(tmp_path / "first.png")
    views = VIEWS | {
        "taps": {"probes": [[0.2, 0.3, 0.4]]},
        "own": {"command": command, "frames": "*.png"},
    }
    plan = run(tmp_path, views=views, formats=["png", "mp4"], times={"to": 1})["plan"]
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    for path in written:
        if not path.parent.name.startswith("size-"):  # such a folder is published whole
            files.temporary_beside(path).touch()
    remove_temporaries(plan.output, plan.outputs)
    assert list((tmp_path / "out").rglob("*-tmp")) == []


@pytest.mark.parametrize("name", ["manifest.jsonl", "0.jsonl"])
def test_a_list_that_cannot_be_read_is_not_taken_for_an_empty_one(name, tmp_path, monkeypatch):
    case = solve(tmp_path / "case", [1, 2, 3])
    run(tmp_path)
    purge(case, [1, 2])
    out, real_open = tmp_path / "out", Path.open
    before = frames(out), sorted(out.rglob("*.arrays"))

    def failing_open(path, mode="r", *arguments, **options):
        if path.name == name and mode == "rb":
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", failing_open)
    with pytest.raises(InputError, match=f"{name}: cannot be read: Input/output error"):
        run(tmp_path)
    if name == "manifest.jsonl":
        with pytest.raises(InputError, match="cannot be read"):
            in_process("clean", out)
    assert (frames(out), sorted(out.rglob("*.arrays"))) == before


def test_an_event_that_a_full_disk_takes_only_in_part_is_reported(tmp_path):
    log, limits = EventLog(tmp_path / "log"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        log.emit("extracted", times=[1])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        log.close()
    assert log.failure


def test_a_failing_disk_is_not_taken_for_a_missing_file(tmp_path):
    (tmp_path / "damaged.json").write_text("{")
    assert [read_json(tmp_path / name) for name in ("absent.json", "damaged.json")] == [None, None]
    with pytest.raises(OSError, match="Input/output error"):
        read_json(Path("/proc/self/mem"))  # nothing is mapped at its start
