"""The parent of task processes. It holds their imports, so a new one starts at once.

Its standard input is a socket, on which `task_process.ForkServer` sends the orders.
"""

import gc
import importlib
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

from vizdask.clusters.worker import child


def serve(link: Connection) -> list[int]:
    """Returns only in a fork, with the descriptors that were sent for it."""
    while True:
        match link.recv():
            case "import", modules:
                gc.disable()  # imports make no garbage, and looking for it is a fifth of their time
                for module in modules:  # none may start a thread, which a fork would lack
                    importlib.import_module(module)
                gc.freeze()
                gc.enable()
            case "fork", count:
                descriptors = [recv_handle(link) for _ in range(count)]
                if not (pid := os.fork()):
                    return descriptors
                for descriptor in descriptors:
                    os.close(descriptor)
                link.send(pid)
            case "reap", pid:
                has_ended, status = os.waitpid(pid, os.WNOHANG)
                link.send(os.waitstatus_to_exitcode(status) if has_ended else None)


def main() -> None:
    # At a job's end all its processes get SIGTERM, and only we can tell that a fork died of it.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, forks would leave no status
    with suppress(EOFError, ConnectionError):
        with Connection(os.dup(0)) as link:
            with open(os.devnull, "rb") as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), 0)
            channel, lifeline = serve(link)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        child.main(channel, lifeline)


if __name__ == "__main__":
    main()
