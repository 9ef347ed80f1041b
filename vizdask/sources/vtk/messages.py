"""What VTK and its libraries print while they read, as errors and remarks.

HDF5 and VTK's logger write straight to the process's streams, so those are listened to.
"""

import ctypes
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_STREAMS = (1, 2)
_MOST_BYTES = 1 << 16
_MOST_CHARACTERS = 400
_LOGGED = re.compile(r"(ERR|FATL|WARN)\| (.*)")
_RAW_ERROR = re.compile(r".*(?:H5Dread\(\)|truncated file).*")
# Several readers only warn when they run out of data, and then return what they have.
_GRAVE = re.compile(r"error|mismatch|premature|\bEOF\b|end of file|(not|to) (open|read)", re.I)
_NOISE = re.compile(r"\x1b\[[\d;]*m|vtk\w+ ?\((0x)?[\da-fA-F]+\):? ?| in /\S+ line \d+")


@dataclass
class VtkMessages:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def take(self, text: str) -> None:
        for line in _NOISE.sub("", text).splitlines():
            if logged := _LOGGED.search(line):
                is_error = logged[1] != "WARN" or _GRAVE.search(logged[2])
                (self.errors if is_error else self.warnings).append(_tidy(logged[2]))
            elif raw := _RAW_ERROR.search(line):
                self.errors.append(_tidy(raw[0]))


def _tidy(message: str) -> str:
    printable = "".join(c if c.isprintable() else "?" for c in " ".join(message.split()))
    return printable[:_MOST_CHARACTERS].rstrip(".!: ")


class _Streams:
    """Diverted to one file for as long as any thread listens."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._change = threading.Condition()
        self._listeners = 0
        self._originals: list[int] = []
        self._file = -1

    @contextmanager
    def listen(self, alone: bool) -> Iterator[VtkMessages]:
        """Unless it is `alone`, a thread also hears what is meant for others."""
        messages = VtkMessages()
        self._turn.acquire()
        try:
            with self._change:
                self._change.wait_for(lambda: not (alone and self._listeners))
                if not self._listeners:
                    self._divert()
                self._listeners += 1
                start = os.fstat(self._file).st_size
        except BaseException:
            self._turn.release()
            raise
        if not alone:
            self._turn.release()
        try:
            yield messages
        finally:
            with self._change:
                ctypes.CDLL(None).fflush(None)
                messages.take(os.pread(self._file, _MOST_BYTES, start).decode(errors="replace"))
                self._listeners -= 1
                if not self._listeners:
                    self._restore()
                self._change.notify_all()
            if alone:
                self._turn.release()

    def _divert(self) -> None:
        from vtkmodules.vtkCommonCore import vtkLogger, vtkObject

        vtkObject.GlobalWarningDisplayOn()
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_WARNING)
        sys.stdout.flush()
        with tempfile.TemporaryFile() as file:
            self._file = os.dup(file.fileno())
        self._originals = [os.dup(stream) for stream in _STREAMS]
        for stream in _STREAMS:
            os.dup2(self._file, stream)

    def _restore(self) -> None:
        for stream, original in zip(_STREAMS, self._originals, strict=True):
            os.dup2(original, stream)
            os.close(original)
        os.close(self._file)


listen = _Streams().listen
