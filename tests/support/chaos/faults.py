"""What can happen to a run. Each fault is dealt while a task stands in its trap."""

import contextlib
import itertools
import json
import os
import signal
import time
from collections import Counter

import psutil

from tests.support import standins

OF_COMMANDS = ("crash", "hang", "kill", "worker")  # probe.py brings these on itself
_OF_THE_TASK = ("hang", "balloon")  # and a trapped task these
_OF_THE_NEXT_JOB = ("busy", "refuse", "die_at_start", "misdirect")
_LONGEST_FULL_S = 20


class Faults:
    def __init__(self, slurm, driver):
        self._slurm, self._driver, self._folder = slurm, driver, driver.folder
        self._dealt, self._numbers, self._full_until = [], itertools.count(), None
        (marks := self._folder / "marks").mkdir()
        once = standins.failing_once_for_each
        sbatch = [
            once(f"{marks}/busy*", standins.BUSY),
            once(f"{marks}/refuse*", "Job violates accounting/QOS policy"),
            f"rm {marks}/misdirect* 2>/dev/null && {standins.MISDIRECT}",
        ]
        standins.wrap(self._folder / "bin", "sbatch", "\n".join(sbatch))
        standins.wrap(self._folder / "bin", "squeue", once(f"{marks}/poll*", standins.BUSY))

    def deal(self, trap):
        fault = trap["fault"]
        if fault in _OF_THE_NEXT_JOB:
            self._spoil_next_job(trap)
        elif fault not in _OF_THE_TASK:
            try:
                getattr(self, fault)(trap)
            except (ProcessLookupError, psutil.NoSuchProcess):  # another fault was quicker
                return
        self._dealt.append(trap)
        with (self._folder / "faults.jsonl").open("a") as log:
            print(json.dumps(trap | {"time": time.time()}), file=log)

    def dealt(self):
        """By kind, without those that still wait for a job or a driver to meet them."""
        waiting = Counter(path.name.split(".")[0] for path in (self._folder / "marks").iterdir())
        commands = Counter(
            f"command_{order['faults'][0]}"
            for name, order in json.loads((self._folder / "orders.json").read_text()).items()
            if order.get("faults") and (self._folder / "tried" / name).exists()
        )
        return Counter(trap["fault"] for trap in self._dealt) - waiting + commands

    def places(self):
        """How often each kind of task stood in a trap, and before which operation."""
        return Counter((trap["task"], trap["before"]) for trap in self._dealt)

    def crash(self, trap):
        os.kill(trap["pid"], signal.SIGSEGV)

    def kill(self, trap):
        os.kill(trap["pid"], signal.SIGKILL)

    def io_error(self, trap):
        """The task raises it. It need not be tried again before the next run."""
        self._driver.excused.add(1)

    def fork_server(self, trap):
        self._kill_ancestor(trap, 0)

    def worker(self, trap):
        self._kill_ancestor(trap, 1)

    def scancel(self, trap):
        self._slurm("scancel", trap["job"])

    def node_down(self, trap):
        self._slurm.fail_node(trap["node"])

    def preempt(self, trap):
        self._slurm.preempt(trap["node"])

    def walltime(self, trap):
        self._slurm.expire(trap["job"])

    def kill_driver(self, trap):
        self._driver.signal(signal.SIGKILL)

    def interrupt_driver(self, trap):
        self._driver.signal(signal.SIGTERM, 130)

    def stab_driver(self, trap):
        """It is killed between two of its own changes to the output folder."""
        self._mark("stab_driver", 1 + int(trap["luck"] * 24))

    def fill_disk(self, trap):
        """For a moment, or until the run stops. The output folder must be a small disk."""
        self._driver.excused.add(1)
        self._full_until = time.monotonic() + (0.5 if trap["luck"] < 0.4 else _LONGEST_FULL_S)
        self.tend_disk(is_running=True)

    def tend_disk(self, is_running):
        filler = self._folder / "out/filler"
        if self._full_until and is_running and time.monotonic() < self._full_until:
            with contextlib.suppress(OSError), filler.open("ab", 0) as file:
                while True:  # also whatever the run has freed
                    file.write(bytes(2**16))
        elif self._full_until:
            self._full_until = filler.unlink(missing_ok=True)

    def _kill_ancestor(self, trap, generation):
        """Once a parent has died, the next one up is some process that is none of ours."""
        lineage = psutil.Process(trap["pid"]).parents()[: generation + 1]
        with contextlib.suppress(psutil.AccessDenied):
            if [p.environ().get("SLURM_JOB_ID") for p in lineage] == [trap["job"]] * len(lineage):
                return lineage[generation].kill()
        raise ProcessLookupError

    def _spoil_next_job(self, trap):
        self._mark(trap["fault"])
        if trap["fault"] == "busy":
            self._mark("poll")
        self.scancel(trap)

    def _mark(self, name, detail=0):
        (self._folder / f"marks/{name}.{next(self._numbers)}.{detail}").touch()
