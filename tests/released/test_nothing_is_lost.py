"""Where the release lost or leaked something, a later version spares the release's folders too."""

import pytest
import yaml

from tests.released import projects
from tests.released.projects import LICENCE_KEY, files_under, outputs, run, unpack, vizdask


def contents(files, out):
    assert files
    return {str(path.relative_to(out)): path.read_bytes() for path in files}


def assert_kept(earlier, out, printed):
    now = {path: path.read_bytes() for path in files_under(out)}
    assert [name for name, content in earlier.items() if content not in now.values()] == []
    # A user who looks for them must be told where. A long path may be wrapped.
    folders = [f"set-aside/{path.name}" for path in out.glob("set-aside/*") if path.is_dir()]
    assert folders and all(folder in "".join(printed.split()) for folder in folders), printed


def holding_the_key(files):
    return [path.name for path in files if LICENCE_KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("options", [(), ("--force",)], ids=["plain", "forced"])
def test_frames_and_movies_of_purged_steps_survive_a_rerun(options, tmp_path):
    project = unpack("purged", tmp_path)
    out = project / "out"
    # The first six of nine steps are gone. Frame 0 of the mean shows them too.
    earlier = contents([*out.glob("mid/*/00000[0-5].*"), *out.glob("mid/*.mp4")], out)
    assert_kept(earlier, out, run(project, *options))


@pytest.mark.parametrize("options", [(), ("--force",)], ids=["plain", "forced"])
def test_segments_that_are_the_only_copy_of_purged_steps_survive_a_rerun(options, tmp_path):
    project = unpack("killed", tmp_path)
    out = project / "out"
    projects.purge(project / "case", range(1, 41))  # all of one segment, and part of the other
    earlier = contents(list(out.glob(".vizdask/done/mid/p/[01].mp4")), out)
    assert_kept(earlier, out, run(project, *options))
    assert len(projects.movie_frames(out / "mid/p.mp4")) == 30


def test_another_case_neither_destroys_the_first_nor_mixes_with_it(tmp_path):
    project = unpack("on_slurm", tmp_path)
    out = project / "out"
    earlier = contents(outputs(out), out)
    projects.write_case(project / "other", [1, 2], level=7)
    campaign = yaml.safe_load((project / "vizdask.yaml").read_text())
    campaign |= {"case": "other", "variables": {"p": campaign["variables"]["p"]}}
    (project / "other.yaml").write_text(yaml.safe_dump(campaign))

    assert_kept(earlier, out, run(project, "other.yaml"))
    now = contents(outputs(out), out)
    frames = {f"mid/p/00000{number}.{kind}" for number in (0, 1) for kind in ("png", "npy")}
    assert now.keys() == {"mid/p.mp4", *frames}
    assert [name for name, content in now.items() if content in earlier.values()] == []


def test_a_report_takes_the_setup_lines_out_of_what_is_passed_on(tmp_path):
    project = unpack("on_slurm", tmp_path)
    passed_on = [project / "out/run.json", project / "out/index.html"]
    assert holding_the_key(passed_on) == ["run.json", "index.html"]
    vizdask(project, "report", "out")
    assert holding_the_key(passed_on) == []


def test_a_local_rerun_leaves_the_setup_lines_in_no_file(tmp_path):
    project = unpack("on_slurm", tmp_path)
    run(project)
    assert holding_the_key(files_under(project / "out")) == []


def test_a_rerun_on_slurm_runs_the_setup_lines_and_leaves_them_in_no_file(slurm, tmp_path):
    project = unpack("on_slurm", tmp_path)
    campaign = yaml.safe_load((project / "vizdask.yaml").read_text())
    count = 'echo "${#LICENCE_KEY}" > "$0/length"'
    campaign["views"]["key"] = {"command": ["sh", "-c", count, "{output}"], "variables": ["p"]}
    (project / "vizdask.yaml").write_text(yaml.safe_dump(campaign))

    run(project, "--partition", "site")
    assert int((project / "out/key/p/length").read_text()) == len(LICENCE_KEY)
    assert holding_the_key(files_under(project / "out")) == []
