"""vizdask's programs, forked from servers that have already imported what they need.

Most of a small run is imports: a second or more for the command, for each task process and for each
reader process. A fork is as much a process of its own, with the caller's files, folder and
environment, but its parent is the server, and all forks hash strings alike. Tests that depend on
either, or on what a process imports, are marked `cold_start`. Jobs always start Python anew.
"""

import contextlib
import fcntl
import functools
import gc
import importlib
import inspect
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

FOLDER = "TEST_FORK_SERVERS"  # the variable that says where their sockets are
_READER = "vizdask.sources.vtk.reader_process"
PROGRAMS = {
    "command": ["-m", "vizdask"],
    "task": ["-P", "-m", "vizdask.clusters.worker.fork_server"],
    "reader": ["-P", "-c", f"from {_READER} import serve; serve()"],
}
# None of them may start a thread, which a fork would lack.
_IMPORTS = {
    "command": """vizdask.cli.main vizdask.api vizdask.execution.driver vizdask.reporting.web.live
        vizdask.reporting.web.report distributed.http.scheduler.info av cmap""",
    "task": """vizdask.tasks.command vizdask.tasks.preload vizdask.tasks.movies.segments
        vizdask.extractors.plane_cuts vizdask.outputs.deflate vizdask.sources.openfoam.case""",
    "reader": f"""{_READER} vizdask.sources.vtk.survey vtkmodules.util.numpy_support
        vtkmodules.vtkIOXML h5py""",
}
_READ_AT_START = ("PYTHON", "DASK_", "NUMBA_", "LD_", "LC_", "LANG")
# What `isolated` takes from every test. Dask's nannies leave the last one behind.
CLEARED = ("SLURM", "SBATCH", "VIZDASK", "DASK_", "PYTHONHASHSEED")
_PATH = [str(Path(__file__).with_name("startup")), *os.environ.get("PYTHONPATH", "").split(":")]
# For every Python that a test starts, forked or not.
THRIFT = {
    "PYTHONPATH": ":".join(dict.fromkeys(filter(None, _PATH))),
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",  # at 20 ms, most of an idle worker's cost
}
_NewProcess = subprocess.Popen


def _start_up_settings(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _network():
    return Path("/proc/thread-self/ns/net").readlink()


_SERVERS_ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(CLEARED)} | THRIFT
_SERVERS_NETWORK = _network()


class Popen(_NewProcess):
    """Starts a program anew unless it is one of ours, and Python is to start as usual."""

    _server = None

    def _execute_child(self, *arguments):
        given = inspect.signature(super()._execute_child).bind(*arguments).arguments
        if not (name := _program_of(given)):
            return super()._execute_child(*arguments)
        pipes = [given[end] for end in ("p2cread", "c2pwrite", "errwrite")]
        files = {number: number if end == -1 else end for number, end in enumerate(pipes)}
        files |= {number: number for number in given["pass_fds"]}
        os.umask(umask := os.umask(0o077))
        request = {
            "arguments": [os.fspath(word) for word in given["args"][1:]],
            "numbers": list(files),
            "environment": dict(os.environ if given["env"] is None else given["env"]),
            "folder": Path(given["cwd"] or "").absolute(),
            "umask": umask if given["umask"] == -1 else given["umask"],
            "is_leader": given["start_new_session"],
        }
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(f"{os.environ[FOLDER]}/{name}")
            socket.send_fds(link, [b"."], list(files.values()))
            self._server = Connection(link.detach())
        self._server.send(request)
        self.pid = self._server.recv()
        ends = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        self._close_pipe_fds(*(given[end] for end in ends))
        return None

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0) if self._server else super().poll()

    def wait(self, timeout=None):
        if not self._server:
            return super().wait(timeout)
        with self._waitpid_lock:
            if self.returncode is None:
                if not self._server.poll(timeout):
                    raise subprocess.TimeoutExpired(self.args, timeout)
                with self._server:
                    self.returncode = self._server.recv()
        return self.returncode


def _program_of(given):
    """None if a fork would differ from a new process."""
    if FOLDER not in os.environ or not isinstance(given["args"], list) or given["preexec_fn"]:
        return None
    if given["c2pwrite"] != -1 and os.isatty(given["c2pwrite"]):
        return None
    for name, words in PROGRAMS.items():
        if given["args"][: 1 + len(words)] == [sys.executable, *words]:
            # A reader is always handed its caller's path, which `_settle` follows.
            environment = os.environ if name == "reader" or given["env"] is None else given["env"]
            is_alike = _start_up_settings(environment) == _start_up_settings(_SERVERS_ENVIRONMENT)
            return name if is_alike and _network() == _SERVERS_NETWORK else None
    return None


@contextlib.contextmanager
def servers():
    """They serve this process and all that it starts, and end with it."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="forks-", dir="/tmp"))
        environment = _SERVERS_ENVIRONMENT | {"XDG_CONFIG_HOME": folder}
        for name in PROGRAMS:
            with socket.create_server(f"{folder}/{name}", family=socket.AF_UNIX) as listener:
                server = _NewProcess(
                    [sys.executable, "-P", __file__, name, str(listener.fileno())],
                    env=environment,
                    pass_fds=[listener.fileno()],
                    start_new_session=True,
                    # Python sets its streams up for the kind of file that they are at its start.
                    **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
                )
            stack.enter_context(server)
            stack.callback(server.kill)
        os.environ[FOLDER] = folder
        stack.callback(os.environ.pop, FOLDER)
        yield


@functools.cache
def _warm_up(name):
    gc.disable()
    with contextlib.suppress(Exception):  # a fork meets it again, and shows it
        for module in _IMPORTS[name].split():
            importlib.import_module(module)
        if name == "command":
            for model in ("campaign.schema:Campaign", "profiles.profile:Profile"):
                pkgutil.resolve_name(f"vizdask.config.{model}").model_rebuild()
            pkgutil.resolve_name("vizdask.clusters.dask.internals:import_jobqueue")()
            pages = pkgutil.resolve_name("vizdask.reporting.web.pages:_environment")()
            for template in pages.list_templates():
                pages.get_template(template)
    gc.freeze()
    gc.enable()


def _serve(name, listener):
    """Returns only in a fork, with Python's arguments."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        _warm_up(name)  # not before the first request, since many tests make none
        with listener.accept()[0] as link:
            if not os.fork():
                listener.close()
                return _fork_and_report(link)
    sys.exit()


def _fork_and_report(link):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, files, _, _ = socket.recv_fds(link, 1, 16)
    with Connection(link.detach()) as caller:
        request = caller.recv()
        if pid := os.fork():
            try:
                for file in files:
                    os.close(file)
                caller.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            finally:
                os._exit(0)
        if request.pop("is_leader"):
            os.setsid()
        caller.send(os.getpid())
    return _settle(files, **request)


def _settle(files, arguments, numbers, environment, folder, umask):
    spares = [fcntl.fcntl(file, fcntl.F_DUPFD, max(numbers) + 1) for file in files]
    for file in files:
        os.close(file)
    for spare, number in zip(spares, numbers, strict=True):
        os.dup2(spare, number)
        os.close(spare)
    os.chdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    time.tzset()
    tempfile.tempdir = None
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    if arguments[0] == "-P":
        return arguments[1:]
    sys.path.insert(0, str(folder))
    return arguments


if __name__ == "__main__":
    subprocess.Popen = Popen
    option, *sys.argv = _serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
    if option == "-m":
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        exec(sys.argv[0], {})
