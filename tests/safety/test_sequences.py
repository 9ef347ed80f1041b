"""Whatever users and solvers do between runs, no byte that cannot be made again is lost.

The test keeps its own account of the data that each output was made from.
"""

import os
import random
import re

import pytest

import vizdask
from tests.safety.projects import SLICE, campaign, contents, current, purge, solve
from vizdask.execution.clean import clean
from vizdask.planning.plan import Options, make_plan
from vizdask.store.paths import OutputFolder

ROUNDS = 8


class Project:
    def __init__(self, folder, seed):
        self.folder, self.out, self.dice = folder, folder / "out", random.Random(seed)
        self.steps = {"a": {}, "b": {}}  # each case's levels of p and T, by time
        self.read = {}  # by case, field and time: the level that a run last saw
        self.shown = {}  # by variable: the time at each position of its movie
        self.levels = iter(range(1, 10_000))
        for case in self.steps:
            self.case = case
            self.solve(range(1, 5))
        self.view, self.command, self.cmap, self.force = "mid", "own", "viridis", False
        self.formats, self.first = ["png", "mp4"], 0
        self.made_from = {}  # by content: the data that it needs, or None if no data will do
        self.history = []
        self.edit_the_script()

    def solve(self, times):
        level = next(self.levels)
        solve(self.folder / self.case, times, level)
        self.steps[self.case].update((time, {"p": level, "T": level}) for time in times)

    def data(self):
        """What the cases hold, and the purged steps that are still drawn."""
        archived = {
            (self.case, field, time, self.read[self.case, field, time])
            for field, times in self.shown.items()
            for time in set(times.values()) - self.steps[self.case].keys()
        }
        return archived | {
            (case, field, time, level)
            for case, steps in self.steps.items()
            for time, levels in steps.items()
            for field, level in levels.items()
        }

    def some_steps(self):
        times = sorted(self.steps[self.case])
        return times[: self.dice.randint(1, len(times))]

    def purge_steps(self):
        self.add_steps()
        purge(self.folder / self.case, gone := self.some_steps()[:-1])
        for time in gone:
            del self.steps[self.case][time]

    def add_steps(self):
        self.solve([max(self.steps[self.case]) + 1])

    def solve_again(self):
        self.solve(self.some_steps()[-1:])

    def damage_a_step(self):
        time = self.some_steps()[-1]
        (self.folder / self.case / str(time) / "p").write_text("FoamFile")
        self.steps[self.case][time]["p"] = next(self.levels)

    def change_the_case(self):
        self.case = "a" if self.case == "b" else "b"
        self.first = 0

    def rename_views(self):
        self.view, self.command = self.dice.sample(["mid", "own", "third"], 2)

    def change_settings(self):
        self.cmap = self.dice.choice(["viridis", "turbo", "gray"])
        self.formats = self.dice.sample(["png", "npy", "mp4"], self.dice.randint(1, 3))
        self.first = self.dice.choice([0, self.some_steps()[-1]])

    def edit_the_script(self, ending=""):
        names = self.dice.sample(["a", "b", "000000.png"], self.dice.randint(1, 3))
        lines = [f'echo "{name} $2 {next(self.levels)}" > "$1/{name}"' for name in names]
        (self.folder / "own.sh").write_text("\n".join([*lines, ending]))

    def break_the_command(self):
        self.edit_the_script(self.dice.choice(["exit 1", 'rm "$1"/*']))

    def drop_in_a_file(self):
        view, variable = self.dice.choice(["mid", "own", "third"]), self.dice.choice(["p", "T"])
        places = [".mp4", "/000000.png", "/000002.npy", "/000009.png", "/a", "/notes"]
        name = self.dice.choice(["index.html", *(f"{view}/{variable}{place}" for place in places)])
        (path := self.out / name).parent.mkdir(parents=True, exist_ok=True)
        if path.exists():  # what the user writes over is no loss of ours
            self.made_from.pop(path.read_bytes(), None)
        path.write_text(f"mine {next(self.levels)}")
        self.made_from[path.read_bytes()] = None

    def clean(self):
        clean(OutputFolder(self.out), archived=self.dice.random() < 0.5)

    def use_force(self):
        self.force = True

    def run(self):
        views = {
            self.view: SLICE,
            self.command: {"command": ["sh", "own.sh", "{output}", "{variable}"]},
        }
        variables = {"p": {"cmap": self.cmap, "range": [0, 40]}, "T": {"cmap": self.cmap}}
        keys = {"formats": self.formats, "times": {"from": self.first}}
        path = campaign(self.folder, case=self.case, variables=variables, views=views, **keys)
        before, force, self.force = contents(self.out), self.force, False
        try:
            result = vizdask.run(path, force=force)
        except vizdask.InputError as error:
            assert ("in the way" in str(error) and not force) or "no step is chosen" in str(error)
            assert contents(self.out) == before
            self.force = True
            return
        self.shown = {
            output.variable: {f.position: int(f.step) for p in output.chunks for f in p.frames}
            for output in make_plan(Options(path)).outputs
            if output.chunks
        }
        for field, times in self.shown.items():
            for time in self.steps[self.case].keys() & times.values():
                self.read[self.case, field, time] = self.steps[self.case][time][field]
        for name, content in current(self.out).items():
            if content not in self.made_from:
                self.made_from[content] = self.needs(name)
        if result.state == "done":
            assert vizdask.plan(path)["tasks"]["to_run"] == 0

    def needs(self, name):
        if not (found := re.fullmatch(rf"{self.view}/([pT])(?:/(\d+))?\.(png|npy|mp4)", name)):
            return None
        field, frame, kind = found.groups()
        data = {d[2]: d for d in self.data() if d[:2] == (self.case, field)}
        shown = self.shown[field]
        # The colours of T depend on all its steps, by its automatic range.
        is_alone = frame and (field == "p" or kind == "npy")
        return {data[time] for time in ([shown[int(frame)]] if is_alone else shown.values())}

    def check(self):
        index = self.out / "index.html"
        there = {*contents(self.out).values(), index.exists() and index.read_bytes()}
        for content, needs in list(self.made_from.items()):
            if content not in there:
                assert needs is not None and needs <= self.data(), (content[:20], self.history)
                del self.made_from[content]


ACTIONS = [
    *[Project.purge_steps, Project.drop_in_a_file] * 2,
    Project.add_steps,
    Project.solve_again,
    Project.damage_a_step,
    Project.change_the_case,
    Project.rename_views,
    Project.change_settings,
    Project.edit_the_script,
    Project.break_the_command,
    Project.use_force,
    Project.clean,
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SAFETY_SEEDS", 3))))
def test_no_sequence_loses_what_cannot_be_made_again(seed, tmp_path):
    project = Project(tmp_path, seed)
    project.run()
    for _ in range(ROUNDS):
        for action in project.dice.sample(ACTIONS, 3):
            project.history.append(action.__name__)
            action(project)
        project.history.append("run")
        project.run()
        project.check()
