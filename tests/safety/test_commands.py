"""A command's output is never lost, and never called up to date when it is not."""

import os
import shutil
import sys

import pytest

import vizdask
from tests.safety.projects import (
    SLICE,
    campaign,
    contents,
    current,
    record,
    set_aside,
    shell,
    solve,
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def to_do(folder):
    return {f"{r['view']}/{r['variable']}" for r in vizdask.plan(folder)["renders"] if r["why"]}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_command_that_now_writes_nothing_or_less_loses_nothing(tmp_path, out):
    def run(script):
        write(tmp_path / "own.sh", script)
        view = {"command": ["sh", "own.sh", "{output}"]}
        return vizdask.run(campaign(tmp_path, case=None, views={"own": view}))

    assert (
        run('cd "$1"; echo 1 > a; echo 1 > b; echo 1 > same; mkdir c; echo 1 > c/d').exit_code == 0
    )
    first = contents(out)
    result = run("true")
    assert result.exit_code == 1
    assert f"wrote nothing, so its earlier output stays in {out}/own/p" in result.failures[0]
    assert contents(out) == first

    assert run('cd "$1"; echo 2 > a; echo 1 > same; echo 2 > c').exit_code == 0
    assert current(out) == {"own/p/a": b"2\n", "own/p/same": b"1\n", "own/p/c": b"2\n"}
    assert set_aside(out) == dict.fromkeys(["own/p/a", "own/p/b", "own/p/c/d"], b"1\n")
    assert to_do(tmp_path) == set()


@pytest.mark.parametrize("view", ["all", "listed", "shell"])
def test_a_command_runs_again_when_anything_that_it_may_read_changes(view, tmp_path):
    case = solve(tmp_path / "case", [1, 2])
    files = {
        "case/postProcessing/forces/0/force.dat": "",
        "case/log.pimpleFoam": "",
        "case/2/uniform/time": "",
        "case/slurm-1.out": "",
        "tools/stats.py": "import helper\nfrom package.inner import deep\nrun = 0",
        "tools/helper.py": "import second",
        "tools/second.py": "",
        "tools/package/__init__.py": "",
        "tools/package/inner/deep.py": "",
        "tools/unrelated.py": "",
        "tools/run.sh": "",
        "post-proc/lib.sh": "",
        "case/log.vizdask": "",
        "limits.csv": "",
        "data/p.csv": "",
    }
    for name, text in files.items():
        write(tmp_path / name, text)
    stats = [sys.executable, "tools/stats.py", "{case}", "--limits=limits.csv"]
    views = {
        "all": {"command": stats},
        "listed": {"command": stats, "inputs": ["data/{variable}*.csv"]},
        "shell": shell(". post-proc/lib.sh"),
    }
    assert vizdask.run(campaign(tmp_path, views={view: views[view]})).state == "done"
    expected = {
        "case/2/T": "all",
        "case/2/p": "all shell",
        "case/postProcessing/forces/0/force.dat": "all",
        "case/log.pimpleFoam": "all",
        "case/2/uniform/time": "all",
        "case/slurm-1.out": "",
        "tools/stats.py": "all listed",
        "tools/helper.py": "all",
        "tools/second.py": "all",
        "tools/package/inner/deep.py": "all",
        "tools/unrelated.py": "",
        "tools/run.sh": "",
        "post-proc/lib.sh": "shell",
        "case/log.vizdask": "",
        "limits.csv": "all",
        "data/p.csv": "listed",
    }
    for name, redone in expected.items():
        before = (tmp_path / name).stat().st_mtime_ns
        os.utime(tmp_path / name, ns=(0, 0))
        assert to_do(tmp_path) == ({f"{view}/p"} if view in redone else set()), name
        os.utime(tmp_path / name, ns=(before, before))
    write(case / "postProcessing/probes/0/p", "")
    write(tmp_path / "data/p2.csv", "")
    assert to_do(tmp_path) == (set() if view == "shell" else {f"{view}/p"})


def test_what_a_run_writes_is_not_taken_for_its_input(tmp_path):
    case = solve(tmp_path / "case", [1])
    views = {"own": shell('echo 1 >> "$2"; echo 1 > "$0/a"', "{case}", "count.txt", "{view}")}
    forces = write(case / "postProcessing/forces/0/force.dat", "")
    for output in (".", "postProcessing", "pictures"):
        keys = {"case": ".", "output": output, "variables": ["p", "T"], "views": views}
        (case / "count.txt").unlink(missing_ok=True)
        assert vizdask.run(campaign(case, **keys)).state == "done"
        assert to_do(case) == set()
        forces.write_text(output)
        assert to_do(case) == {"own/p", "own/T"}
        shutil.rmtree(case / output / "own")


def test_a_file_that_a_live_solver_appends_to_is_never_taken_for_the_commands_own(tmp_path):
    write(solve(tmp_path / "case", [1]) / "forces.dat", "")
    campaign(tmp_path, views={"own": shell('cp "$1" "$0"; echo 1 >> "$1"', "case/forces.dat")})
    for _ in range(2):
        vizdask.run(tmp_path)
        assert to_do(tmp_path) == {"own/p"}


def test_a_named_file_that_is_edited_while_the_command_runs_makes_it_run_again(tmp_path):
    write(tmp_path / "limits.csv", "1")
    view = shell('cp "$1" "$0"; [ "$(cat "$1")" = 22 ] || echo 22 > "$1"', "limits.csv")
    vizdask.run(campaign(tmp_path, case=None, views={"own": view}))
    assert to_do(tmp_path) == {"own/p"}


@pytest.mark.parametrize("edited", ["own.sh", "lib.sh"])
def test_outputs_of_a_script_that_was_edited_during_the_run_are_named(edited, tmp_path, out):
    write(tmp_path / "lib.sh", "version=1\n")
    edit = f"[ -e edited ] || {{ touch edited; echo version=2 >> {edited}; }}"
    write(tmp_path / "own.sh", f'. ./lib.sh\necho $version > "$1/v"\n{edit}\n')
    views = {"own": {"command": ["sh", "own.sh", "{output}"]}, "other": shell("true")}
    result = vizdask.run(campaign(tmp_path, case=None, variables=["p", "T"], views=views))
    assert (result.exit_code, record(out)["state"]) == (1, "failed")
    assert [failure.partition(" changed during the run")[0] for failure in result.failures] == [
        f"own/{variable}: {tmp_path / edited}" for variable in "pT"
    ]
    assert to_do(tmp_path) == {"own/p", "own/T"}


def test_an_edit_is_reported_even_if_nothing_can_be_moved_aside(tmp_path, out):
    write(out / "set-aside", "not a folder")
    solve(tmp_path / "case", [1])
    write(tmp_path / "own.sh", "true\n")
    views = {"mid": SLICE, "own": {"command": ["sh", "own.sh"]}}
    assert vizdask.run(campaign(tmp_path, views=views)).state == "done"
    write(tmp_path / "own.sh", "echo true >> own.sh\n")
    # The movie is now outdated, and of a format that is no longer wanted.
    keys = {"formats": "png", "variables": {"p": {"cmap": "gray"}}, "views": views}
    result = vizdask.run(campaign(tmp_path, **keys))
    assert any("Outdated files may be left" in warning for warning in record(out)["warnings"])
    assert ["changed during the run" in failure for failure in result.failures] == [True]


def test_links_and_folders_modes_in_an_output_hold(tmp_path, out):
    script = """
        mkdir "$0/deep"; echo 1 > "$0/x"
        ln -s "$0/x" "$0/deep/file"; ln -s "$0/deep" "$0/folder"; ln -s "$0" "$0/top"
        ln -s x "$0/relative"; ln -s /absent "$0/dangling"; chmod 500 "$0/deep"
    """
    assert vizdask.run(campaign(tmp_path, case=None, views={"own": shell(script)})).state == "done"
    assert to_do(tmp_path) == set()
    moved = out.rename(tmp_path / "moved") / "own/p"
    assert (moved / "deep").stat().st_mode & 0o777 == 0o700
    for name in ("deep/file", "folder/file", "top/x", "relative"):
        assert (moved / name).read_text() == "1\n"


def test_a_misspelt_placeholder_or_pattern_gets_a_warning(tmp_path, out, capsys):
    view = shell("awk '{print}' /dev/null; echo ${case}", "{outptu}", inputs="dtaa/*")
    vizdask.run(campaign(tmp_path, views={"own": view}))
    misspelt, unmatched = record(out)["warnings"]
    assert "vizdask.yaml:" in misspelt
    assert "{outptu} is not filled in" in misspelt and "Did you mean {output}?" in misspelt
    assert "no file matches 'dtaa/*'" in unmatched
    assert f"Warning: {misspelt}" in capsys.readouterr().out
