"""An OpenGL context on one EGL device, with buffers and compute shaders.

The calls go through ctypes, which needs only libEGL and lets other threads run meanwhile.
"""

import ctypes
import functools
import math
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_int64, c_ssize_t, c_uint, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrays import Array

_MOST_DEVICES, _GROUP, _GROUPS_ACROSS = 64, 64, 2**15
_EGL_PLATFORM_DEVICE, _EGL_OPENGL_API, _EGL_NONE = 0x313F, 0x30A2, 0x3038
_EGL_OPENGL_4_3 = (0x3098, 4, 0x30FB, 3, _EGL_NONE)  # the first with compute shaders
_RENDERER, _COMPUTE_SHADER, _LINK_STATUS = 0x1F01, 0x91B9, 0x8B82
_STORAGE, _LARGEST_STORAGE, _DYNAMIC_COPY, _ALL_BARRIERS = 0x90D2, 0x90DE, 0x88EA, -1
_PROLOGUE = f"""#version 430
layout(local_size_x = {_GROUP}) in;
layout(location = 0) uniform int COUNT;
layout(location = 1) uniform float NUMBERS[8];
"""
_MAIN = f"""
void main() {{
    uint item = gl_GlobalInvocationID.y * {_GROUP * _GROUPS_ACROSS}u + gl_GlobalInvocationID.x;
    if (item < uint(COUNT)) ENTRY(int(item));
}}
"""


class GpuError(Exception):
    pass


class Buffer(NamedTuple):
    name: int
    shape: tuple[int, ...]


class Device:
    """Create and use it in one thread."""

    def __init__(self, egl_index: int) -> None:
        _make_context(egl_index)
        self.renderer_name: str = _function("glGetString", c_char_p)(_RENDERER).decode()
        self._largest_bytes = c_int64()
        _call("glGetInteger64v", _LARGEST_STORAGE, byref(self._largest_bytes))
        self._programs: dict[tuple[str, str], int] = {}
        self._buffers: list[tuple[int, int]] = []  # name and room
        self._in_use = 0

    def empty(self, shape: tuple[int, ...], item_bytes: int = 4) -> Buffer:
        """It serves until `recycle`. Frames ask for like sizes in like order, so few are made."""
        size = max(math.prod(shape) * item_bytes, 4)
        if size > self._largest_bytes.value:
            raise GpuError(f"it cannot hold {size:,} bytes in one buffer")
        if self._in_use == len(self._buffers):
            _call("glGenBuffers", 1, byref(made := c_uint()))
            self._buffers.append((made.value, 0))
        name, room = self._buffers[self._in_use]
        _call("glBindBuffer", _STORAGE, name)
        if room < size:
            room = min(size + size // 8, self._largest_bytes.value)
            _call("glBufferData", _STORAGE, c_ssize_t(room), None, _DYNAMIC_COPY)
            _check()
            self._buffers[self._in_use] = name, room
        self._in_use += 1
        return Buffer(name, shape)

    def recycle(self) -> None:
        self._in_use = 0

    def write(self, array: Array) -> Buffer:
        array = np.ascontiguousarray(array)
        buffer = self.empty(array.shape, array.itemsize)
        _call("glBufferSubData", _STORAGE, c_ssize_t(0), c_ssize_t(array.nbytes), array.ctypes)
        return buffer

    def read(self, buffer: Buffer, dtype: type[np.generic]) -> Array:
        array = np.empty(buffer.shape, dtype)
        _call("glBindBuffer", _STORAGE, buffer.name)
        _call("glGetBufferSubData", _STORAGE, c_ssize_t(0), c_ssize_t(array.nbytes), array.ctypes)
        _check()
        return array

    def run(
        self, file: str, entry: str, count: int, buffers: Sequence[Buffer], *numbers: float
    ) -> None:
        """Calls a shader's function for each item. It finds `numbers` in `NUMBERS`."""
        if (file, entry) not in self._programs:
            self._programs[file, entry] = _compile(file, entry)
        _call("glUseProgram", self._programs[file, entry])
        for binding, buffer in enumerate(buffers):
            _call("glBindBufferBase", _STORAGE, binding, buffer.name)
        _call("glUniform1i", 0, count)
        if numbers:
            _call("glUniform1fv", 1, len(numbers), (c_float * len(numbers))(*numbers))
        groups = -(-count // _GROUP)
        _call("glDispatchCompute", min(groups, _GROUPS_ACROSS), -(-groups // _GROUPS_ACROSS), 1)
        _call("glMemoryBarrier", _ALL_BARRIERS)


def _make_context(egl_index: int) -> None:
    handles, count = (c_void_p * _MOST_DEVICES)(), c_int()
    _call("eglQueryDevicesEXT", _MOST_DEVICES, handles, byref(count))
    if egl_index >= count.value:
        raise GpuError("EGL no longer lists it")
    find_display = _function("eglGetPlatformDisplayEXT", c_void_p)
    display = c_void_p(find_display(_EGL_PLATFORM_DEVICE, c_void_p(handles[egl_index]), None))
    if _call("eglInitialize", display, None, None) and _call("eglBindAPI", _EGL_OPENGL_API):
        wishes = (c_int * len(_EGL_OPENGL_4_3))(*_EGL_OPENGL_4_3)
        context = _function("eglCreateContext", c_void_p)(display, None, None, wishes)
        if context and _call("eglMakeCurrent", display, None, None, c_void_p(context)):
            return
    raise GpuError(f"it gave no OpenGL 4.3 context (EGL error {_call('eglGetError'):#x})")


def _compile(file: str, entry: str) -> int:
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    source = c_char_p(f"{_PROLOGUE}#define ENTRY {entry}\n{text}{_MAIN}".encode())
    program = _call("glCreateShaderProgramv", _COMPUTE_SHADER, 1, byref(source))
    _call("glGetProgramiv", program, _LINK_STATUS, byref(linked := c_int()))
    if not linked:
        log = ctypes.create_string_buffer(1000)
        _call("glGetProgramInfoLog", program, len(log), None, log)
        raise GpuError(f"it refused {file}: {log.value.decode(errors='replace').strip()}")
    return program


def _check() -> None:
    if code := _call("glGetError"):
        raise GpuError("it ran out of memory" if code == 0x505 else f"OpenGL error {code:#x}")


def _call(name: str, *arguments: Any) -> int:
    return int(_function(name, c_uint)(*arguments))


@functools.cache
def _function(name: str, result: Any) -> Any:
    try:
        find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    except OSError as error:
        raise GpuError(str(error)) from None
    find.restype = c_void_p
    if address := find(name.encode()):
        return ctypes.CFUNCTYPE(result)(address)
    raise GpuError(f"its driver lacks {name}")
