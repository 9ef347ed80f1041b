"""EGL's list of devices. It is read in a process of its own, since drivers crash and hang.

That process runs this file alone, so the file imports nothing of ours.
"""

import ctypes
import json
import subprocess
import sys
import uuid
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_int, c_ssize_t, c_uint, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

_EXTENSIONS, _UUID, _CUDA_DEVICE, _DRM_FILE = 0x3055, 0x335C, 0x323A, 0x3233
_MOST_DEVICES = 64
_PATIENCE_S = 60


class EglDevice(NamedTuple):
    position: int
    software: bool = False
    nvidia: bool = False
    uuid: str | None = None
    cuda: int | None = None  # counted among CUDA_VISIBLE_DEVICES
    pci: str | None = None


def list_devices(environment: Mapping[str, str]) -> list[EglDevice]:
    """Empty where there is no EGL, or where it is broken."""
    try:
        listed = subprocess.run(
            [sys.executable, "-I", __file__],
            env=environment,
            capture_output=True,
            timeout=_PATIENCE_S,
            check=True,
        )
        return [EglDevice(*row) for row in json.loads(listed.stdout.splitlines()[-1])]
    except (subprocess.SubprocessError, OSError, ValueError, IndexError):
        return []


def _query() -> list[EglDevice]:
    library = ctypes.CDLL("libEGL.so.1")
    library.eglGetProcAddress.restype = c_void_p

    def function(name: str, result: Any, *arguments: Any) -> Any:
        address = library.eglGetProcAddress(name.encode())
        return ctypes.CFUNCTYPE(result, *arguments)(address) if address else lambda *_: None

    devices = function("eglQueryDevicesEXT", c_uint, c_int, c_void_p, POINTER(c_int))
    string = function("eglQueryDeviceStringEXT", c_char_p, c_void_p, c_int)
    attribute = function("eglQueryDeviceAttribEXT", c_uint, c_void_p, c_int, POINTER(c_ssize_t))
    binary = function("eglQueryDeviceBinaryEXT", c_uint, c_void_p, c_int, c_int, c_void_p, c_void_p)

    handles, count = (c_void_p * _MOST_DEVICES)(), c_int()
    devices(_MOST_DEVICES, handles, byref(count))
    found = []
    for position, handle in enumerate(handles[: count.value]):
        extensions = (string(handle, _EXTENSIONS) or b"").decode().split()
        nvidia, ordinal = "EGL_NV_device_cuda" in extensions, c_ssize_t()
        identity, card = ctypes.create_string_buffer(16), None
        has_uuid = "EGL_EXT_device_persistent_id" in extensions and binary(
            handle, _UUID, 16, identity, byref(c_int())
        )
        if "EGL_EXT_device_drm" in extensions and (file := string(handle, _DRM_FILE)):
            card = Path("/sys/class/drm", Path(file.decode()).name, "device")
        device = EglDevice(
            position,
            software="EGL_MESA_device_software" in extensions,
            nvidia=nvidia,
            uuid=f"GPU-{uuid.UUID(bytes=identity.raw)}" if has_uuid else None,
            cuda=ordinal.value
            if nvidia and attribute(handle, _CUDA_DEVICE, byref(ordinal))
            else None,
            pci=card.resolve().name if card and card.exists() else None,
        )
        found.append(device)
    return found


if __name__ == "__main__":
    print(json.dumps(_query()))
