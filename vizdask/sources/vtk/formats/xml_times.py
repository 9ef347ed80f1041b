"""The times in VTK's XML files, from their ends alone. VTK would parse all that is inline."""

import base64
import binascii
import lzma
import math
import mmap
import re
import zlib
from pathlib import Path

import numpy as np

from vizdask.sources.vtk.file_format import damaged, mapped

NAMES = ("TimeValue", "TIME", "Time", "time")  # ParaView's, VisIt's, and others'

_END_BYTES = 1 << 16
_MOST_HEAD_BYTES = 16 << 20
_VALUE_BYTES = 512
_STEPS = re.compile(rb"\sTimeValues\s*=\s*[\"']")
_FIELD_DATA = re.compile(rb"<FieldData[^<>/]*>(.*?)</FieldData>", re.DOTALL)
_ARRAY = re.compile(rb"<(?:Data)?Array\s([^<>]*)>([^<]*)")
_ATTRIBUTE = re.compile(rb"(\w{1,40})\s*=\s*[\"']([^\"']*)")
_APPENDED = re.compile(rb"<AppendedData([^<>]*)>\s*_")
_TYPES = {"Float32": "f4", "Float64": "f8", "Int32": "i4", "Int64": "i8"}


def steps_in(path: Path) -> tuple[float, ...]:
    """Those of a file with several. VTK reports only their count."""
    with mapped(path) as content:
        if not (found := _STEPS.search(content[:4096].partition(b"<Piece")[0])):
            return ()
        end = content.find(found[0][-1:], found.end(), _MOST_HEAD_BYTES)
        words = content[found.end() : max(end, 0)].split()
    try:
        if end > 0 and all(map(math.isfinite, times := tuple(map(float, words)))):
            return times
    except ValueError:
        pass
    raise damaged(path, "its TimeValues are not a list of numbers")


def time_in(path: Path) -> float | None:
    """The one that its field data gives."""
    if steps := steps_in(path):
        return steps[0]
    with mapped(path) as content:
        head, tail = content[:_END_BYTES], content[-_END_BYTES:]
        is_whole = b"</VTKFile>" in tail
        ends = [head.partition(b"<AppendedData")[0], *[tail] * (b"</AppendedData" not in tail)]
        arrays = {
            (given := _attributes(array[1])).get("Name"): (given, array[2])
            for end in ends
            for section in _FIELD_DATA.findall(end)
            for array in _ARRAY.finditer(section)
        }
        for given, text in (arrays[name] for name in NAMES if name in arrays):
            if given.get("type") in _TYPES and given.get("NumberOfTuples", "1").strip() == "1":
                try:
                    time = _value(content, given, text)
                except (ValueError, LookupError, binascii.Error, zlib.error, lzma.LZMAError):
                    raise damaged(path, f"its {given['Name']} cannot be read") from None
                return time + 0.0 if math.isfinite(time) else None
    if not is_whole:
        raise damaged(path, "it is cut short: it does not end with </VTKFile>")
    return None


def _attributes(tag: bytes) -> dict[str, str]:
    return {k.decode(): v.decode(errors="replace") for k, v in _ATTRIBUTE.findall(tag)}


def _value(content: mmap.mmap, given: dict[str, str], text: bytes) -> float:
    kind = _TYPES[given["type"]]
    if given.get("format", "ascii") == "ascii":
        return float(text.split()[0])
    is_encoded = True
    if given["format"] == "appended":
        start = content.find(b"<AppendedData", 0, _MOST_HEAD_BYTES)
        if not (section := _APPENDED.match(content[start : start + _VALUE_BYTES])):
            raise ValueError
        start += section.end() + int(given["offset"])
        text, is_encoded = content[start : start + _VALUE_BYTES], b"base64" in section[1]
    if is_encoded:  # a header and its data may be encoded apart, each with its padding
        words = re.findall(rb"[\w+/=]{4}", text.strip().partition(b"<")[0])
        text = b"".join(map(base64.b64decode, words))
    file = _attributes(content[:4096].partition(b"<VTKFile")[2].partition(b">")[0])
    order = ">" if file.get("byte_order") == "BigEndian" else "<"
    word = 8 if file.get("header_type") == "UInt64" else 4
    compressor = file.get("compressor", "")
    stored = _unpacked(compressor, text[4 * word :]) if compressor else text[word:]
    return float(str(np.frombuffer(stored, order + kind, 1)[0]))  # 0.1 stays 0.1 from a single


def _unpacked(compressor: str, block: bytes) -> bytes:
    if "LZ4" in compressor:
        return block[1:]  # so few bytes follow its one token as they are
    if "LZMA" in compressor:
        return lzma.LZMADecompressor(memlimit=1 << 28).decompress(block, 8)
    return zlib.decompressobj().decompress(block, 8)
