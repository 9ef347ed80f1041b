"""A real Grid Engine that lives in one folder, with one host whose shape is fiction.

Its daemons bind every interface, so they get a network namespace that has only loopback. Clients
and drivers must be started from within `network()`.
"""

import contextlib
import ctypes
import fcntl
import getpass
import os
import re
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.daemons import Daemons
from tests.support.minislurm import wait_for

QUEUE, SLOTS, MEMORY_GB, GPUS = "gpu.q", 96, 768, 2

# Installing the packages would enable their daemons and a mail server, so .ci/run unpacks them.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_PREFIXES = (_CACHE / "vizdask/gridengine/usr", Path("/usr"))
PREFIX = next((p for p in _PREFIXES if (p / "lib/gridengine/sge_execd").exists()), None)

_LIBRARIES = Path("/usr/lib/gridengine")  # built in; a library is named relative to it

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1
_libc = ctypes.CDLL(None, use_errno=True)

# Debian's Grid Engine has no RSMAP. This prolog names a job's GPUs as one would.
PROLOG = """\
#!/bin/sh
case $(grep -o '\\bgpu=[0-9]*' "$JOB_SCRIPT") in
  gpu=1) echo 'SGE_HGR_gpu=gpu1' ;;
  gpu=2) echo 'SGE_HGR_gpu=gpu0 gpu1' ;;
esac >> "$SGE_JOB_SPOOL_DIR/environment"
"""


def unavailable():
    """Why no private Grid Engine can be started here, or None."""
    if PREFIX is None or not _LIBRARIES.is_dir():
        return "Grid Engine is missing (.ci/run unpacks Debian's gridengine-* packages)"
    try:
        os.close(_new_network())
    except OSError as error:
        return f"Grid Engine needs a network namespace, and so root: {error.strerror}"
    with contextlib.suppress(OSError):
        if socket.gethostbyname(socket.gethostname()).startswith("127."):
            return None
    return "Grid Engine goes by this host's name, which must resolve to 127.x.x.x"


def _checked(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def _moved(move):
    """Moves this thread, and so the processes that it starts, to another network for a while."""
    with Path("/proc/thread-self/ns/net").open() as home:
        _checked(move())
        try:
            yield
        finally:
            _checked(_libc.setns(home.fileno(), _CLONE_NEWNET))


def _new_network():
    with _moved(lambda: _libc.unshare(_CLONE_NEWNET)), socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


def _with_values(text, **values):
    """Grid Engine's `key value` lines, some of them changed."""
    for key, value in values.items():
        text, count = re.subn(rf"(?m)^{key}\s(.*\\\n)*.*$", f"{key} {value}", text)
        assert count == 1, key
    return text


class MiniGridEngine(Daemons):
    """A context manager. It has the parallel environment `smp` and the project `wings`."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sge-", dir="/tmp"))
        self.programs = PREFIX / "lib/gridengine"
        self.host = socket.gethostname().split(".")[0]
        self.environment = {
            "SGE_ROOT": str(self.folder),
            "SGE_CELL": "default",
            "SGE_QMASTER_PORT": "6444",
            "SGE_EXECD_PORT": "6445",
        }
        self._daemons, self._network = [], _new_network()

    def network(self):
        return _moved(lambda: _libc.setns(self._network, _CLONE_NEWNET))

    def __call__(self, program, *arguments, check=True):
        """What a client tool prints."""
        with self.network():
            done = subprocess.run(
                [self.programs / program, *map(str, arguments)],
                env=self._own_environment(),
                cwd=self.folder,
                text=True,
                capture_output=True,
                timeout=60,
            )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def jobs(self, states="a"):
        return re.findall(r"(?m)^ *(\d+) ", self("qstat", "-s", states))

    def occupy(self, slots):
        """Someone else's job."""
        flags = ["-terse", "-b", "y", "-j", "y", "-o", "/dev/null", "-pe", "smp", slots]
        job = self("qsub", *flags, "sleep", "900").strip()
        wait_for(lambda: job in self.jobs("r"), what="another job to start")
        return job

    def clear(self):
        if jobs := self.jobs():
            self("qdel", *jobs, check=False)  # one may have just ended
        wait_for(lambda: not self.jobs(), what="jobs to end")

    def _start(self):
        self._write_cell()
        self._spawn("sge_qmaster")
        wait_for(lambda: self("qconf", "-sm", check=False), what=f"qmaster (see {self.folder})")
        self._configure()
        self._spawn("sge_execd")
        wait_for(self._is_up, what=f"execd (see {self.folder})")

    def _is_up(self):
        return QUEUE in (listed := self("qstat", "-f")) and "-NA-" not in listed

    def _write_cell(self):
        d, shared = self.folder, PREFIX / "share/gridengine"
        common, resources = d / "default/common", shared / "util/resources"
        for folder in (common, d / "qmaster/job_scripts", d / "execd"):
            folder.mkdir(parents=True)
        (d / "libspoolc.so").symlink_to(self.programs / "libspoolc.so")  # a long path is cut
        library = os.path.relpath(d / "libspoolc", _LIBRARIES)
        bootstrap = _with_values(
            (shared / "default-bootstrap").read_text(),
            admin_user="none",
            ignore_fqdn="true",
            spooling_method="classic",
            spooling_lib=library,
            spooling_params=f"{common};{d}/qmaster",
            binary_path=self.programs,
            qmaster_spool_dir=d / "qmaster",
        )
        (common / "bootstrap").write_text(bootstrap)
        (common / "act_qmaster").write_text(f"{self.host}\n")
        # Requests come from 127.0.0.1, which has another name than the host.
        (common / "host_aliases").write_text(
            f"{self.host} {socket.getfqdn('127.0.0.1')} localhost\n"
        )
        configuration = _with_values(
            (shared / "default-configuration").read_text(),
            execd_spool_dir=d / "execd",
            mailer="/bin/true",
            min_uid=0,
            min_gid=0,
            load_report_time="00:00:02",
            execd_params="ENABLE_ADDGRP_KILL=false",  # other cells on this machine use these ids
        )
        (d / "global").write_text(configuration)
        self("spoolinit", "classic", library, f"{common};{d}/qmaster", "init")
        self("spooldefaults.bin", "configuration", d / "global")
        self("spooldefaults.bin", "complexes", resources / "centry")
        self("spooldefaults.bin", "usersets", resources / "usersets")
        self("spooldefaults.bin", "managers", getpass.getuser())

    def _configure(self):
        def load(option, text):
            (self.folder / "object").write_text(text)
            self("qconf", option, self.folder / "object")

        self("qconf", "-as", self.host)
        resources = "gpu gpu INT <= YES JOB 0 0\nmem mem MEMORY <= YES YES 0 0\n"
        load("-Mc", self("qconf", "-sc") + resources)
        load("-Msconf", _with_values(self("qconf", "-ssconf"), schedule_interval="0:0:1"))
        smp = (PREFIX / "share/gridengine/util/resources/pe/smp").read_text()
        load("-Ap", smp)
        load("-Aprj", "name wings\noticket 0\nfshare 0\nacl NONE\nxacl NONE\n")
        (self.folder / "prolog").write_text(PROLOG)
        (self.folder / "prolog").chmod(0o755)
        queue = _with_values(
            self("qconf", "-sq"),
            qname=QUEUE,
            hostlist=self.host,
            slots=SLOTS,
            pe_list="smp",
            load_thresholds="NONE",
            prolog=self.folder / "prolog",
            complex_values=f"mem={MEMORY_GB}G,gpu={2 * GPUS}",
        )
        load("-Aq", queue)

    def _own_environment(self):
        libraries = {"LD_LIBRARY_PATH": str(self.programs)}  # for the spooling library
        return {"PATH": os.defpath, **libraries, **self.environment}

    def _spawn(self, program):
        with (self.folder / "daemons.log").open("a") as log, self.network():
            daemon = subprocess.Popen(
                [self.programs / program],
                env=self._own_environment() | {"SGE_ND": "1"},  # stay in the foreground
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._daemons.append(daemon)

    def _stop_daemons(self):
        for daemon in self._daemons:
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in psutil.Process(daemon.pid).children(recursive=True):
                    process.kill()
            daemon.kill()
            daemon.wait()
        os.close(self._network)


@pytest.fixture(scope="module")
def cell():
    if reason := unavailable():
        pytest.skip(reason)
    with MiniGridEngine() as cluster:
        yield cluster


@pytest.fixture
def sge(cell, isolated, monkeypatch):
    for name, value in cell.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{cell.programs}:{os.environ['PATH']}")
    with cell.network():
        yield cell
    for defaults in ("sge_request", "sge_qstat"):
        (cell.folder / "default/common" / defaults).unlink(missing_ok=True)
    cell.clear()
