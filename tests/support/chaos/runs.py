"""The two runs: one beside a solver that purges, and one that draws anew from the store alone."""

import math
import random
import shutil
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from tests.support.campaigns import events, succeed
from tests.support.chaos import project
from tests.support.chaos.checks import check
from tests.support.chaos.driver import Driver
from tests.support.chaos.faults import Faults
from tests.support.chaos.traps import BLANK, Traps, trap_for
from tests.support.solver import Solver

_HUNG_S = 240


@dataclass(frozen=True)
class Reference:
    """Undisturbed runs of each campaign on this machine, from nothing, on the whole solution."""

    folder: Path
    steps: int
    probes: int

    def make(self):
        project.write_solution(self.folder / "solution", self.steps)
        for folder in (self.folder / "first", self.folder / "second"):
            shutil.copytree(self.folder / "solution", folder / "case")
            project.write_baseline(folder)
            project.write_profiles(folder)
        project.write_first_campaign(self.folder / "first")
        project.write_second_campaign(self.folder / "second", self.probes)
        for name in ("first", "second"):
            succeed("run", "--partition=local", "--profiles=profiles", cwd=self.folder / name)
        return self


class Chaos:
    """The seed sets the faults, their order and their traps. The timing is the machine's."""

    def __init__(self, slurm, folder, reference, seed):
        folder.mkdir(exist_ok=True)
        project.write_baseline(folder)
        project.write_profiles(folder)
        self.driver, self._traps = Driver(slurm, folder), Traps(folder)
        self.faults = Faults(slurm, self.driver)
        self._slurm, self._folder, self._reference = slurm, folder, reference
        self._dice, self._has_failed = random.Random(seed), False
        self._solver = Solver(reference.folder / "solution", folder / "case", keeps=math.inf)
        self._stored, self._doomed, self._purges_slowly = set(), deque(), seed % 2

    def follow(self, faults):
        """Each step is purged as soon as the run says that it is stored, even the newest."""
        dice, steps = self._dice, range(1, self._reference.steps + 1)
        traps = [trap_for(fault, dice, True) for fault in dice.sample(faults, len(faults))]
        project.write_first_campaign(self._folder)
        self._solver.set_up(end=steps[-1])
        self.driver.start("--follow")
        try:
            for step in steps:
                self._wait_for_frame(step - dice.choice([1, 1, 2, 3]))
                self._pause(2, until=lambda: not self._traps.are_waiting())
                for trap in traps[step - 1 :: len(steps)]:
                    self._traps.set(trap)
                for _ in self._solver.writing(step):
                    self._pause(dice.uniform(0, 2.5) if dice.random() < 0.04 else 0)
            self._wait_for_the_end()
        finally:
            self.driver.end()
        assert self._stored == set(steps), f"{set(steps) - self._stored} never counted as stored"
        check(self._slurm, self._folder, self._reference.folder / "first")

    def draw_anew(self, faults, of_commands):
        """It also takes the faults that the first run has not met."""
        dice, faults = self._dice, [*faults, *self._traps.withdraw()]
        if dice.random() < 0.5:
            shutil.rmtree(self._solver.case)
        project.write_second_campaign(self._folder, self._reference.probes, of_commands)
        # Some of the reference's tasks have nothing to do here, so only a part is counted on.
        done = events(self._reference.folder / "second", "task_done")
        blanks = max(sum(event["phase"] == "draw" for event in done) - len(faults), 0)
        traps = [trap_for(fault, dice, False) for fault in faults] + [BLANK] * blanks
        for trap in dice.sample(traps, len(traps)):
            self._traps.set(trap)
        self.driver.start()
        try:
            self._wait_for_the_end()
        finally:
            self.driver.end()
        check(self._slurm, self._folder, self._reference.folder / "second")

    def _wait_for_frame(self, step):
        """Or until a task has failed: that is tried again only when another step has come."""
        frame = self._folder / project.FRAME.format(step - 1)

        def is_drawn():
            assert self.driver.process.returncode != 0, "the run has ended before the solver"
            return step < 1 or self._has_failed or (step in self._stored and frame.exists())

        assert self._pause(_HUNG_S, until=is_drawn), f"the run hangs before t = {step}"
        self._has_failed = False

    def _wait_for_the_end(self):
        def is_over():
            return self.driver.process.returncode == 0 and not self._doomed

        assert self._pause(3 * _HUNG_S, until=is_over), "the run does not end"

    def _pause(self, seconds, until=lambda: False):
        deadline = time.monotonic() + seconds
        while True:
            self._tend()
            if (is_met := until()) or time.monotonic() >= deadline:
                return is_met
            time.sleep(0.05)

    def _tend(self):
        if (status := self.driver.process.poll()) is None:
            for trap in self._traps.sprung():
                self.faults.deal(trap)
        self.faults.tend_disk(is_running=status is None)
        for event in self.driver.new_events():
            self._has_failed |= event["event"] == "task_failed"
            times = event["times"] if event["event"] == "extracted" else ()
            for step in {*times, *event.get("plan", {}).get("extracted", ())} - self._stored:
                self._stored.add(step)
                for folder in sorted(self._solver.case.glob(f"processor*/{step:g}")):
                    self._doomed += [*folder.iterdir(), folder]
        self._purge(1 if self._purges_slowly else len(self._doomed))
        if status:
            self.driver.start_again()

    def _purge(self, count):
        for path in (self._doomed.popleft() for _ in range(min(count, len(self._doomed)))):
            path.rmdir() if path.is_dir() else path.unlink()
