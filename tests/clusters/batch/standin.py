"""PBS's and LSF's client programs, as their manuals describe them: standin.py FOLDER PROGRAM ...

A job starts at once, on this machine. Options that vizdask should not use are refused.
"""

import contextlib
import getopt
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

folder, program, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
SERVER = "pbs-01.a.long.domain.example.org"
with (folder / "calls").open("a") as calls:
    print(program, file=calls)


def start(script, name, variables):
    number = 1_234_567_890 + len(list(folder.glob("*.job")))
    (folder / f"{number}.sh").write_text(script)
    gpus = {"CUDA_VISIBLE_DEVICES": "GPU-aa-0,GPU-bb-1"}
    process = subprocess.Popen(
        ["/bin/bash", folder / f"{number}.sh"],
        env=os.environ | gpus | {key: value.format(number) for key, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    (folder / f"{number}.job").write_text(json.dumps({"name": name, "pid": process.pid}))
    return number


def jobs():
    """By number: name, process id, and whether it still runs."""
    found = {}
    for path in sorted(folder.glob("*.job")):
        job, command = json.loads(path.read_text()), b""
        with contextlib.suppress(OSError):
            command = Path(f"/proc/{job['pid']}/cmdline").read_bytes()
        found[path.stem] = job["name"], job["pid"], f"{path.stem}.sh".encode() in command
    return found


def kill(numbers, complaint):
    known = jobs()
    for number in numbers:
        if known[number][2]:
            os.killpg(known[number][1], signal.SIGKILL)
    if gone := [number for number in numbers if not known[number][2]]:
        sys.exit("\n".join(map(complaint.format, gone)))


def named(name):
    return [number for number, job in jobs().items() if job[0] == name and job[2]]


match program, *arguments:
    case "qsub", *_:
        flags, (path,) = getopt.getopt(arguments, "fN:")
        number = start(Path(path).read_text(), dict(flags)["-N"], {"PBS_JOBID": "{}." + SERVER})
        print(f"{number}.{SERVER}")
    case "qstat", "-u", user, "-w", "-n", "-s":
        for number, (name, pid, runs) in jobs().items():
            if runs:
                job_id = f"{number}.{SERVER}"[:29] + "*"
                print(f"{job_id} {user:15.15} gpu {name:15.15} {pid:8} 1 96 729gb 04:00 R 00:00")
                print("   node7/0*96\n   Job run at Mon Mar 02 at 10:00 on (node7:ncpus=96)")
    case "qselect", "-N", name, "-u", _:
        print("".join(f"{number}.{SERVER}\n" for number in named(name)), end="")
    case "qdel", _, *_:
        kill([job_id.partition(".")[0] for job_id in arguments], "qdel: Unknown Job Id {}")
    case "bsub", "-J", name:
        number = start(sys.stdin.read(), name, {"LSB_JOBID": "{}"})
        if "BSUB_QUIET" not in os.environ:
            print(f"Job <{number}> is submitted to queue <gpu>.")
    case "bjobs", "-a", "-J", name, "-noheader", "-hms", "-o", layout:
        fields, delimiter = re.fullmatch(r"(.*) delimiter='(.)'", layout).groups()
        if not (listed := {number: job[2] for number, job in jobs().items() if job[0] == name}):
            sys.exit(f"Job <{name}> is not found")
        for number, runs in listed.items():
            cells = {"jobid": number, "stat": "RUN" if runs else "EXIT", "first_host": "node7"}
            cells |= {"time_left": "03:59:50 L" if runs else "-"}
            cells |= {"exit_reason": "-", "pend_reason": "-"}
            print(delimiter.join(cells[field] for field in fields.split()))
    case "bkill", "-J", name, "0":
        kill(named(name) or sys.exit("No matching job found"), "")
    case "bkill", _, *_:
        kill(arguments, "Job <{}>: Job has already finished")
    case _:
        sys.exit(f"usage: {program} does not take {arguments}")
