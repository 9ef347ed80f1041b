"""What passes between the driver, a worker and its task process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO

from vizdask.clusters.gpus.pinning import Pin
from vizdask.config.profiles.paraview import DEFAULT_START, ParaViewStart

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR", "LP")

# "killed" is a SIGKILL for which the kernel claims no credit; "stopped" is the job's own end.
# "error" is in the input, "fault" may be the node's, and "starved" is the node's lack of memory.
Ending = Literal[
    "done", "error", "fault", "crash", "killed", "memory", "starved", "timeout", "stopped", "disk"
]


@dataclass(frozen=True)
class WorkerSlot:
    """A worker's place behind the barricade."""

    stage: str
    threads: int
    limit_bytes: int
    pin: Pin
    paraview: ParaViewStart = DEFAULT_START
    router: Path | None = None
    scratch: Path | None = None  # on the node; the job's workers share it

    def environment(self) -> dict[str, str]:
        threads = {f"{name}_NUM_THREADS": str(self.threads) for name in _THREAD_VARIABLES}
        router = {"VIZDASK_GPU_ROUTER": str(self.router)} if self.router else {}
        return {"VIZDASK_STAGE": self.stage, **threads, **router, **self.pin.environment()}


@dataclass(frozen=True)
class TaskRequest:
    """One attempt at a task. The worker passes `work` on without unpickling it."""

    entry: str  # "module:function", called with the work and a `Context`
    work: bytes = field(repr=False)
    log: Path
    timeout_s: float | None = None  # the longest time without progress
    uses_gpu: bool = False
    last_resort: bool = False  # earlier attempts crashed or hung, so avoid OpenGL
    takes_slot: bool = True  # of its GPU, if it uses one
    is_log_private: bool = False

    def open_log(self) -> TextIO:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.touch(mode=0o600 if self.is_log_private else 0o666)
        return self.log.open("a", encoding="utf-8", errors="replace")


@dataclass
class Context:
    slot: WorkerSlot
    progress: Callable[[str], None]  # says what is being worked on, and restarts the timeout
    last_resort: bool = False
    facts: dict[str, Any] = field(default_factory=dict)

    def warn(self, message: str) -> None:
        if message not in self.facts.setdefault("warnings", []):
            self.facts["warnings"].append(message)


class Progress(NamedTuple):
    note: str = ""
    frames: int = 0


@dataclass(frozen=True)
class TaskResult:
    ending: Ending
    message: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    peak_bytes: int | None = None
    seconds: float = 0.0


class ProgramFailedError(Exception):
    """A program that a task started ended with a status other than 0."""

    def __init__(self, program: str, status: int) -> None:
        super().__init__(program, status)
        self.program, self.status = program, status
