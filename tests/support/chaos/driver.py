"""The disturbed run's driver, which is started again whenever a fault has ended it."""

import json
import os
import shutil
import signal
import subprocess

from tests.support.campaigns import ROOT, VIZDASK, events
from tests.support.chaos.checks import stray_files
from tests.support.chaos.project import PARTITIONS
from tests.support.chaos.traps import STARTUP


class Driver:
    def __init__(self, slurm, folder):
        self.folder, self.process, self.starts = folder, None, 0
        self.excused = set()  # the exit statuses for which a fault has given it cause
        self.environment = {**os.environ, **slurm.environment, "CHAOS": str(folder)}
        self.environment["PATH"] = f"{folder}/bin:{os.environ['PATH']}"
        self.environment["PYTHONPATH"] = f"{STARTUP}:{ROOT}"
        self._flags, self._head, self._offset = (), b"", 0

    def start(self, *flags):
        site = [f"--partition={','.join(PARTITIONS)}", "--interface=lo", "--profiles=profiles"]
        self._flags, self.excused, self.starts = flags, set(), self.starts + 1
        with (self.folder / "run.log").open("a") as log:
            self.process = subprocess.Popen(
                [*VIZDASK, "run", *site, *flags],
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
            )

    def signal(self, number, *statuses):
        self.excused.update([-number, *statuses])
        self.process.send_signal(number)

    def start_again(self):
        """After it has ended with a status other than 0."""
        status, stabbed = self.process.returncode, self.folder / "stabbed"
        if stabbed.exists():
            stabbed.unlink()
            self.excused.add(-signal.SIGKILL)
        assert status in self.excused, f"status {status}: {self.printed()[-3000:]}"
        if status == 1:
            self._take_failed_frames_away()
            assert not (left := stray_files(self.folder)), f"a stop has left {left}"
        # After a run that has come to its end, `--follow` would wait for a new solution.
        ends = events(self.folder, "run_ended")
        has_ended = any(end["state"] != "interrupted" and not end["why"] for end in ends)
        self.start(*() if has_ended else self._flags)

    def _take_failed_frames_away(self):
        """Outdated frames that a failed task has not drawn again are set aside by right."""
        aside, failures = self.folder / "out/set-aside", events(self.folder, "task_failed")
        for name in {name for failure in failures for name in failure["outputs"]}:
            for frames in list(aside.glob(f"*/{name}")):
                shutil.rmtree(frames)
        if aside.exists() and not any(path.is_file() for path in aside.rglob("*")):
            shutil.rmtree(aside)

    def end(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def printed(self):
        return (self.folder / "run.log").read_text()

    def new_events(self):
        """Each driver begins the log anew, so all are also kept in `events.jsonl`."""
        try:
            file = (self.folder / "out/.vizdask/events.jsonl").open("rb")
        except FileNotFoundError:
            return []
        with file:
            if (head := file.read(64)) != self._head:
                self._head, self._offset = head, 0
            file.seek(self._offset)
            lines, end, _ = file.read().rpartition(b"\n")
        self._offset += len(lines + end)
        with (self.folder / "events.jsonl").open("ab") as kept:
            kept.write(lines + end)
        return list(map(json.loads, lines.splitlines()))  # it fails on a torn or foreign line
