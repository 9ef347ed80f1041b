"""A real Slurm that lives in one folder and listens on loopback only.

Its node shapes are fiction: Slurm schedules by them, but enforces nothing.
"""

import contextlib
import getpass
import os
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.daemons import Daemons

# partition: (node prefix, nodes, cores, threads per core, memory in MiB, GPUs)
PARTITIONS = {
    "cpu": ("cpu", 1, 8, 1, 32_000, 0),
    "od_b6000": ("b6000", 2, 48, 2, 768_000, 2),
    "od_h200": ("h200", 2, 96, 1, 2_200_000, 2),
    "od_a100": ("a100", 1, 24, 1, 400_000, 1),
    "small": ("small", 1, 2, 1, 3_000, 0),  # any machine really has this much
}
SEARCH_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin"

CONF = """\
ClusterName=mini
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={d}/munge.sock
# Bind to the host name's address, not to 0.0.0.0; `unavailable` checks that it is loopback.
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={d}/state
SlurmdSpoolDir={d}/spool/%n
SlurmctldPidFile={d}/slurmctld.pid
SlurmdPidFile={d}/spool/%n.pid
SlurmctldLogFile={d}/log/slurmctld.log
SlurmdLogFile={d}/log/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc={d}/jobcomp.txt
# Believe the node lines below, not the hardware.
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters={select}
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
ReturnToService=2
KillWait=2
"""


def unavailable():
    """Why no private Slurm can be started here, or None."""
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program, path=SEARCH_PATH):
            return f"{program} is not installed (Debian: slurmctld slurmd slurm-client munge)"
    with contextlib.suppress(OSError):
        if socket.gethostbyname(socket.gethostname()).startswith("127."):
            return None
    return "Slurm binds to this host's name, which must resolve to 127.x.x.x"


def wait_for(condition, seconds=60, what="a condition"):
    """Looks less often if a look is dear, as one that runs squeue is."""
    deadline = time.monotonic() + seconds
    while True:
        before = _cpu_seconds()
        if result := condition():
            return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(min(0.1 + 30 * (_cpu_seconds() - before), 0.5))


def _cpu_seconds():
    return time.thread_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


class MiniSlurm(Daemons):
    """A context manager. The partition `urgent` has every node, and preempts the others' jobs."""

    def __init__(self, select="CR_Core"):
        self.select = select
        self.folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))  # short, for sockets
        self.environment = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        self.daemons = {}

    def __call__(self, *command):
        """What a client tool prints."""
        environment = {"PATH": SEARCH_PATH, **self.environment}
        return subprocess.run(
            command, env=environment, text=True, check=True, capture_output=True, timeout=60
        ).stdout

    def jobs(self, *filters):
        return self("squeue", "-h", "-o%i", *filters).split()

    def occupy(self, partition, nodes):
        """Someone else's jobs, one on each of that many nodes."""
        flags = ["--parsable", "--exclusive", "--mem=0", "-o/dev/null", "--wrap=sleep 900"]
        ids = [self("sbatch", f"-p{partition}", *flags).strip() for _ in range(nodes)]
        wait_for(lambda: set(ids) <= set(self.jobs("-tR")), what="other jobs to start")
        return ids

    def fail_node(self, node):
        self("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
        with contextlib.suppress(subprocess.CalledProcessError):  # it may be back already
            self("scontrol", "update", f"NodeName={node}", "State=RESUME")

    def preempt(self, node):
        self("sbatch", "-purgent", f"-w{node}", "--exclusive", "-o/dev/null", "--wrap=true")

    def expire(self, job):
        """Slurm looks at time limits every 30 s."""
        with contextlib.suppress(subprocess.CalledProcessError):  # it may have just ended
            self("scontrol", "update", f"JobId={job}", "TimeMin=0", "EndTime=now+1")

    def clear(self):
        if jobs := self.jobs():
            self("scancel", *jobs)
        wait_for(lambda: not self.jobs(), what="jobs to end")

    def _start(self):
        d = self.folder
        for name in ("state", "log", "dev"):
            (d / name).mkdir()
        (d / "munge.key").touch(mode=0o600)
        (d / "munge.key").write_bytes(os.urandom(128))
        nodes = self._configure()
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        paths = [f"--{flag}={d}/munge.{suffix}" for flag, suffix in files.items()]
        # --force lets the socket live below a private directory.
        self._spawn("munged", "munged", "--foreground", "--force", "--origin=127.0.0.1", *paths)
        wait_for((d / "munge.sock").exists, what=f"munged (see {d}/log)")
        self._spawn("slurmctld", "slurmctld", "-D", "-c")
        for node in nodes:
            self._spawn(node, "slurmd", "-D", "-N", node)

        def all_idle():
            with contextlib.suppress(subprocess.SubprocessError):
                return set(self("sinfo", "-hN", "-o%t").split()) == {"idle"}

        wait_for(all_idle, what=f"the nodes (see {d}/log)")

    def _configure(self):
        d = self.folder
        with contextlib.ExitStack() as stack:
            servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(9)]
            ports = [stack.enter_context(server).getsockname()[1] for server in servers]
        host = socket.gethostname().split(".")[0]
        conf = CONF.format(
            d=d, host=host, port=ports.pop(), user=getpass.getuser(), select=self.select
        )
        # Slurm sets CUDA_VISIBLE_DEVICES only for character devices, not for plain files.
        (d / "dev/gpu0").symlink_to("/dev/null")
        (d / "dev/gpu1").symlink_to("/dev/zero")
        gres, nodes = "AutoDetect=off\n", []
        for partition, (prefix, count, cores, threads, memory, gpus) in PARTITIONS.items():
            names = [f"{prefix}-{i + 1}" for i in range(count)]
            for name in names:
                (d / "spool" / name).mkdir(parents=True)
                gres += "".join(
                    f"NodeName={name} Name=gpu File={d}/dev/gpu{i}\n" for i in range(gpus)
                )
                conf += (
                    f"NodeName={name} NodeAddr=127.0.0.1 Port={ports.pop()} Sockets=1 "
                    f"CoresPerSocket={cores} ThreadsPerCore={threads} RealMemory={memory}"
                    + (f" Gres=gpu:{gpus}\n" if gpus else "\n")
                )
            default = "NO" if nodes else "YES"
            conf += f"PartitionName={partition} Nodes={','.join(names)} Default={default}\n"
            nodes += names
        conf += f"PartitionName=urgent Nodes={','.join(nodes)} PriorityTier=9 PreemptMode=OFF\n"
        conf += "PartitionName=unlike Nodes=cpu-1,b6000-1\n"
        conf += "PartitionName=capped Nodes=a100-1 MaxMemPerCPU=2000 MaxTime=90\n"
        conf += "PartitionName=wide Nodes=h200-1,h200-2 MinNodes=2\n"
        conf += "NodeName=later NodeAddr=127.0.0.1 Port=1 State=FUTURE\n"
        conf += "PartitionName=growing Nodes=small-1,later\n"
        (d / "slurm.conf").write_text(conf)
        (d / "gres.conf").write_text(gres)
        # slurmd always loads one cgroup back end. The v1 one is idle when no plugin uses it,
        # whereas the v2 one would ask systemd for a scope.
        (d / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        return nodes

    def _spawn(self, name, *command):
        with (self.folder / "log/daemons.log").open("a") as log:
            self.daemons[name] = subprocess.Popen(
                command,
                env={"PATH": SEARCH_PATH, **self.environment},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _stop_daemons(self):
        for daemon in self.daemons.values():
            daemon.kill()
            daemon.wait()
