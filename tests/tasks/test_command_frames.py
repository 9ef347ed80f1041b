"""Commands with `{times}` and `frames`."""

import shutil

import numpy as np
import pytest
from PIL import Image

import vizdask
from tests.support import foam
from tests.support.campaigns import in_process, movie_frames, pixels, render, write_campaign

# A step's picture is as grey as five times its time. The names do not sort as text.
SCRIPT = 'echo "$1" >> calls; for t in $(echo "$1" | tr , " "); do cp stock/$t.* "$2"; done\n'
VIEW = {"command": ["sh", "draw.sh", "{times}", "{output}"], "frames": "*.png"}


class Project:
    def __init__(self, folder):
        self.folder, self.case, self.movie = folder, folder / "case", folder / "out/old/p.mp4"
        (folder / "stock").mkdir()
        (folder / "draw.sh").write_text(SCRIPT)

    def solve(self, *times, size=(31, 21), suffix="png", shift=0):
        for time in times:
            picture = Image.new("RGB", size, (round(5 * time) + shift,) * 3)
            picture.save(self.folder / f"stock/{time}.{suffix}")
        fields = {"p": lambda x, y, z, t: t + shift + x, "k": lambda x, y, z, t: x}
        mesh = self.case / "constant"
        new = foam.write_case(self.folder / "new", foam.hexes(1), fields, map(str, times))
        if mesh.exists():
            shutil.rmtree(new / "constant")
        shutil.copytree(new, self.case, dirs_exist_ok=True)
        shutil.rmtree(new)

    def purge(self, *times):
        for time in times:
            shutil.rmtree(self.case / str(time))

    def keys(self, **keys):
        return {"case": "case", "variables": "p", "formats": "png", "views": {"old": VIEW}} | keys

    def run(self, **keys):
        """The `{times}` of each call."""
        (self.folder / "calls").write_text("")
        self.plan = render(self.folder, order=list, **self.keys(**keys))["plan"]
        return (self.folder / "calls").read_text().split()

    def times_in_movie(self):
        return [round(frame[10, 15].mean() / 5) for frame in movie_frames(self.movie)]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_only_new_steps_are_drawn_and_purged_ones_stay_in_the_movie(project, tmp_path):
    project.solve(*range(1, 35))
    assert project.run() == [",".join(map(str, range(1, 33))), "33,34"]
    assert project.times_in_movie() == list(range(1, 35))
    assert movie_frames(project.movie)[0].shape == (22, 32, 3)
    np.testing.assert_array_equal(pixels(tmp_path, "old/p", 9), np.full((21, 31, 3), 50))
    assert (project.run(), project.plan.tasks) == ([], [])

    project.purge(*range(1, 33))
    (project.case / "33/p").unlink()  # a purge that is under way may take either first
    (project.case / "34/k").unlink()
    project.solve(35, 36, size=(64, 20))  # as a tight bounding box gives
    (tmp_path / "draw.sh").write_text(SCRIPT)  # checked out again
    assert project.run() == ["35,36"]
    assert project.times_in_movie() == list(range(1, 37))
    assert not project.plan.warnings

    # What is lost, or moves to another place in the movie, needs neither the command nor the case.
    shutil.rmtree(project.case)
    shutil.rmtree(tmp_path / "out/old")
    assert project.run(times={"from": 30}, fps=10) == []
    assert project.times_in_movie() == list(range(30, 37))
    assert pixels(tmp_path, "old/p", 0)[0, 0, 0] == 150
    assert not (tmp_path / "out/set-aside").exists()


def test_a_changed_step_or_script_is_drawn_again_and_nothing_is_lost(project, tmp_path):
    project.solve(1, 2, 3)
    project.run(formats="mp4")
    assert not (tmp_path / "out/old/p").exists()
    project.solve(3, shift=100)
    assert project.run() == ["3"]
    assert project.times_in_movie() == [1, 2, 23]
    (earlier,) = tmp_path.glob("out/set-aside/*/old/p/000002.png")
    assert Image.open(earlier).getpixel((0, 0)) == (15, 15, 15)

    project.purge(1)
    (tmp_path / "draw.sh").write_text(SCRIPT + "# edited\n")
    assert project.run() == ["2,3"]
    assert project.times_in_movie() == [2, 23]
    assert "old/p lacks 1 step: t = 1." in project.plan.warnings[0]
    (movie,) = tmp_path.glob("out/set-aside/*/old/p.mp4")
    assert len(movie_frames(movie)) == 3

    assert "archived frames" in in_process("clean", tmp_path, "--archived").output
    assert len(list(tmp_path.glob("out/.vizdask/frames/*/*/*.png"))) == 2
    assert (project.run(), project.plan.warnings) == ([], [])


def test_a_run_takes_any_kind_of_picture_and_force_draws_what_the_case_still_has(project, tmp_path):
    project.solve(0.25, 0.5, 10, 20, suffix="jpg")
    (project.case / "20/p").write_bytes((project.case / "20/p").read_bytes()[:-400])
    whole = {"command": ["sh", "-c", "echo {times} > {output}/times"]}
    views = {"old": VIEW | {"frames": "*.jpg"}, "whole": whole}
    assert project.run(views=views) == ["0.25,0.5,10"]  # the solver is still writing the last
    assert (tmp_path / "out/whole/p/times").read_text() == "0.25,0.5,10\n"
    project.purge(0.25)
    assert vizdask.run(tmp_path, force=True).state == "done"
    assert (tmp_path / "calls").read_text().split()[1:] == ["0.5,10"]
    assert [pixels(tmp_path, "old/p", n)[0, 0, 0] for n in range(3)] == [1, 2, 50]
    assert len(movie_frames(project.movie)) == 3
    assert "old/p.mp4" in (tmp_path / "out/index.html").read_text()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('cp stock/1.png "$2"', "for 2 steps it wrote 1 file that '\\*.png' matches"),
        ('touch "$2/1.tif" "$2/2.tif"', "wrote 0 files .* It wrote 1.tif, 2.tif"),
        ('touch "$2/1.png" "$2/2.png"', "1.png is cut short, or is no picture"),
    ],
)
def test_frames_that_cannot_be_matched_to_steps_are_refused(script, message, project, tmp_path):
    project.solve(1, 2)
    (tmp_path / "draw.sh").write_text(script)
    with pytest.raises(vizdask.InputError, match=message):
        project.run()
    assert not list(tmp_path.glob("out/old/*"))


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"command": ["draw", "{output}"], "frames": "*.png"}, "needs {times} and {output}"),
        ({"slice": {"z": 0}, "frames": "*.png"}, "goes with a 'command'"),
        *(
            (VIEW | {"frames": pattern}, "a pattern within")
            for pattern in ("../*.png", "/tmp/*.png", "{output}/*.png", "**.png", ".")
        ),
    ],
)
def test_frames_need_a_command_that_is_told_its_steps(view, message, tmp_path):
    with pytest.raises(vizdask.InputError, match=rf"vizdask.yaml:\d+: .*{message}"):
        vizdask.plan(write_campaign(tmp_path, case="case", variables="p", views={"v": view}))
