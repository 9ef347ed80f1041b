"""Makes the archives in `v1/` with the release, which is commit aa50440.

    python -m tests.released.make_fixtures RELEASE/.venv/bin/python

It needs Slurm. Never give it a later version: the archives stand for what users already have.
"""

import contextlib
import fcntl
import getpass
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.released.projects import LICENCE_KEY, SIDE, V1, files_under, purge, write_case
from tests.support.minislurm import MiniSlurm, wait_for

TOP = Path("/tmp/project")  # records hold absolute paths, so they get one that says nothing
SOLVED_NS = 1_700_000_000_123_456_789

SMALL = f"output: out\nsize: [{SIDE}, {SIDE}]\nannotations: false\n"
# In grey, a test can read the value back from a picture.
ONE_CASE = f"""case: case
{SMALL}formats: [png, npy, mp4]
variables:
  p:     {{range: [0, 16], cmap: gray}}
  U:     {{cmap: gray}}
  meanp: {{mean: p}}
views:
  mid: {{slice: {{z: 0.5}}}}
"""
SEVERAL_CASES = f"""cases: [runs/low, runs/high]
baseline: runs/base
{SMALL}formats: [png, npy, mp4]
variables:
  p:     {{range: [0, 16], cmap: gray}}
  U:     {{cmap: gray}}
  meanp: {{mean: p}}
  dp:    {{delta: p, range: [-8, 8], cmap: gray}}
views:
  mid:   {{slice: {{z: 0.5}}}}
  notes: {{command: [sh, notes.sh, "{{case}}", "{{variable}}", "{{output}}"], variables: [p]}}
"""
NOTES = 'echo "$2 of $(basename "$1")" > "$3/note.txt"\n'
LONG = f"""case: case
{SMALL}formats: [FORMATS]
variables:
  p: {{range: [0, 80], cmap: gray}}
views:
  mid: {{slice: {{z: 0.5}}}}
"""
PROFILE = f"""partition: od_a100
node: {{cpus: 24, memory: 380GB, gpus: 1}}
stages:
  base:  {{memory: 230GB}}
  heavy: {{memory: 350GB}}
setup: [export LICENCE_KEY={LICENCE_KEY}]
"""


class Project:
    def __init__(self, python, name):
        self.python, self.folder, self.out = python, TOP / name, TOP / name / "out"
        self.environment = {"PATH": os.defpath, "HOME": str(TOP / "home"), "LANG": "C.UTF-8"}
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        self.folder.mkdir()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def solve(self, name, steps, **options):
        """Its files are dated as a solver's are: the mesh first, then step after step."""
        for file in files_under(write_case(self.folder / name, range(1, steps + 1), **options)):
            step = int(file.parent.name) if file.parent.name.isdigit() else 0
            os.utime(file, ns=(SOLVED_NS + 60 * 10**9 * step,) * 2)

    def start(self, *arguments, **options):
        command = [self.python, "-m", "vizdask", *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)

    def vizdask(self, *arguments):
        process = self.start(*arguments, stdout=subprocess.PIPE)
        printed, _ = process.communicate()
        assert process.returncode == 0, printed.decode()
        return printed

    def status(self):
        return json.loads(self.vizdask("status", "out", "--json"))

    @contextlib.contextmanager
    def stuck_run(self, field, segments):
        """A run that has finished so many segments, and hangs on opening a later step's field."""
        signal.signal(signal.SIGIO, signal.SIG_IGN)  # by which we are asked to give up the lease
        with (self.folder / field).open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            driver = self.start("run", "--interface", "lo", stdout=subprocess.DEVNULL)
            try:
                receipts = self.out / ".vizdask/done/mid/p"
                wait_for(lambda: len(list(receipts.glob("[0-9]*.mp4"))) == segments, 240)
                wait_for(lambda: self.status()["frames"]["done"] == 32 * segments)
                yield driver
            finally:
                driver.kill()
                driver.wait()
            wait_for(lambda: not (self.out / ".vizdask/keys").exists(), what="the watcher")
        assert not (self.out / "mid/p.mp4").exists()


def finished(project):
    project.solve("runs/base", 3)
    project.solve("runs/low", 3, level=2)
    project.solve("runs/high", 3, level=6, ranks=2)
    project.write("vizdask.yaml", SEVERAL_CASES)
    project.write("notes.sh", NOTES)
    project.vizdask("preview", "--interface", "lo")
    project.vizdask("run", "--interface", "lo")


def on_slurm(project):
    project.solve("case", 3, ranks=2)
    project.write("vizdask.yaml", ONE_CASE)
    project.write("cluster_profiles/site.yaml", PROFILE)
    with MiniSlurm() as slurm:
        project.environment |= slurm.environment
        project.vizdask("run", "--partition", "site", "--interface", "lo")


def cancelled(project):
    project.solve("case", 40, ranks=2)
    project.write("vizdask.yaml", LONG.replace("FORMATS", "png, npy, mp4"))
    with project.stuck_run("case/processor1/33/p", segments=1) as driver:
        project.vizdask("cancel", "out")
        assert driver.wait() == 130


def killed(project):
    project.solve("case", 70)
    project.write("vizdask.yaml", LONG.replace("FORMATS", "mp4"))
    with project.stuck_run("case/65/p", segments=2) as driver:
        driver.kill()


def purged(project):
    project.solve("case", 9)
    project.write("vizdask.yaml", ONE_CASE)
    project.vizdask("run", "--interface", "lo")
    purge(project.folder / "case", range(1, 7))


def local_names(python):
    """Patterns of what would tell this machine, each with a neutral stand-in."""
    code = "import sys, vizdask; print(sys.prefix, sys.base_prefix, *vizdask.__path__, *sys.path)"
    paths = subprocess.check_output([python, "-c", code], cwd=TOP, text=True).split()
    longest_first = sorted({*paths, str(Path.home())}, key=len, reverse=True)
    names = {re.escape(path): "/opt/vizdask" for path in longest_first}
    names[rf"\b{re.escape(getpass.getuser())}@"] = "user@"
    for host in (socket.getfqdn(), socket.gethostname()):
        if host != "localhost":
            names[rf"(?<![\w+/]){re.escape(host)}(?![\w+/])"] = "login1"  # but not within base64
    return {re.compile(pattern.encode()): name.encode() for pattern, name in names.items()}


def scrubbed(path, names):
    """Only records, logs and job scripts may change, since receipts hold the size of all else."""
    content = path.read_bytes()
    is_record = path.name in ("run.json", "index.html", "owner.json", "events.jsonl")
    is_record |= path.name == "earlier-events.jsonl" or path.parent.name in ("logs", "jobs")
    for pattern, neutral in names.items():
        if is_record:
            content = pattern.sub(neutral, content)
        elif b"/" in neutral or b"\0" not in content:  # a short name turns up in binary by chance
            assert not pattern.search(content), f"{path} holds {pattern.pattern}"
    return content


def pack(folder, names):
    with tarfile.open(V1 / f"{folder.name}.tar.xz", "w:xz", format=tarfile.PAX_FORMAT) as archive:
        for path in [folder, *sorted(folder.rglob("*"))]:
            member, status = tarfile.TarInfo(str(path.relative_to(TOP))), path.stat()
            # A killed run's sign of life must be old by any clock.
            time = SOLVED_NS if path.name == "owner.json" else status.st_mtime_ns
            member.pax_headers = {"mtime": f"{time // 10**9}.{time % 10**9:09d}"}
            member.mode = status.st_mode & 0o777
            content = b"" if path.is_dir() else scrubbed(path, names)
            member.type = tarfile.DIRTYPE if path.is_dir() else tarfile.REGTYPE
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def main(python):
    TOP.mkdir()  # fails if it is someone else's
    try:
        names, stored = local_names(python), {}
        for make in (finished, on_slurm, cancelled, killed, purged):
            project = Project(python, make.__name__)
            make(project)
            pack(project.folder, names)
            status = project.status()
            project.vizdask("report", "out")
            record = json.loads((project.out / "run.json").read_text())
            stored[make.__name__] = {"seconds": status["seconds"], "bill": record["bill"]}
        (V1 / "costs.json").write_text(json.dumps(stored, indent=1) + "\n")
    finally:
        shutil.rmtree(TOP)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
