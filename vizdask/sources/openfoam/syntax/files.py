"""Opening a file: plain or gzipped, whole or one rank's block of a collated one."""

import gzip
import mmap
import os
import re
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from vizdask._util.files import stamp
from vizdask._util.threads import SharedCache
from vizdask.errors import Place
from vizdask.sources.openfoam.syntax.lists import FileContent
from vizdask.sources.openfoam.syntax.parser import Header, Parser, existing

_HEAD_BYTES = 2**16
_IN_MEMORY_BYTES = 16 * 2**20  # more than this is unpacked into a temporary file
_MOST_SHRINKAGE = 100  # meshes shrink about fivefold; a bomb shrinks a thousandfold
_COLLATED_ROOM = 2**28
_BLOCK = re.compile(rb"(?:\s|//[^\n]*\n)*+(?:List<char>\s*)?(\d{1,18})\s*(\(?)")

_unpacked_for_all_ranks = SharedCache[FileContent](7)  # a mesh's files, a field and its holes


@dataclass(frozen=True)
class File:
    path: Path
    case: Path  # what $FOAM_CASE stands for
    block: int | None = None  # the rank's place in a collated file

    def stamp(self) -> object:
        return stamp(self.path) or stamp(existing(self.path))

    def written(self) -> int:
        """When, or 0 if it is not there."""
        found = stamp(self.path) or stamp(existing(self.path))
        return max(found[1], 1) if found else 0

    def exists(self) -> bool:
        return self.stamp() is not None


@dataclass(frozen=True)
class _CollatedIndex:
    header: Header  # only the first block has one
    spans: list[tuple[int, int]]


@contextmanager
def open_foam(file: File, room: int = 0, header: Header | None = None) -> Iterator[Parser]:
    """A parser behind the header. `room` is the bytes that a well-packed file may rightly hold."""
    with _content(file, room) as content:
        yield _parser(content, file, header)


@contextmanager
def open_head(file: File) -> Iterator[Parser]:
    """Likewise, but a gzipped file may end early: only its start is unpacked."""
    path = existing(file.path)
    if path.suffix != ".gz" or file.block:
        with open_foam(file) as parser:
            yield parser
        return
    with _reporting(path), gzip.open(path) as stream:
        content = FileContent(path, stream.read(_HEAD_BYTES), None)
    parser = Parser(content, (0, len(content.data)))
    if _is_collated(parser) and (block := _BLOCK.match(content.data, parser.position)):
        parser = Parser(content, (block.end(), parser.end), _inner_header(parser))
    yield parser


def count_blocks(file: File) -> int:
    with _content(file, 0) as content:
        return len(_blocks(content).spans)


def _parser(content: FileContent, file: File, header: Header | None) -> Parser:
    parser = Parser(content, (0, len(content.data)), header)
    if not _is_collated(parser):
        # One plain file may serve all ranks as a start condition, but never as a mesh.
        if file.block and file.path.parent.name == "polyMesh":
            raise parser.damaged("it is not collated, though its folder is")
        return parser
    if file.block is None:
        raise Place(content.path).error("it is collated. Name the folder that holds 'processors'.")
    blocks = _blocks(content)
    if file.block >= len(blocks.spans):
        raise content.damaged(0, f"it ends after {len(blocks.spans)} ranks' blocks")
    return Parser(content, blocks.spans[file.block], blocks.header)


def _is_collated(parser: Parser) -> bool:
    return parser.header.get("class") == "decomposedBlockData"


def _inner_header(outer: Parser) -> Header:
    header = outer.header
    given = {key: header[f"data.{key}"] for key in ("format", "class") if f"data.{key}" in header}
    return {"arch": header["arch"], **given}


@lru_cache(maxsize=64)
def _known_blocks(path: Path, version: object) -> list[_CollatedIndex]:
    """A slot for a file's index, which is then found once and not for each of its ranks."""
    return []


def _blocks(content: FileContent) -> _CollatedIndex:
    slot = _known_blocks(content.path, (len(content.data), _version(content.path)))
    if not slot:
        outer = Parser(content, (0, len(content.data)))
        position, spans = outer.position, []
        while match := _BLOCK.match(content.read(position, 512)):
            start = position + match.end()
            end = start + int(match[1])
            if (content.read(end, 1) != b")") if match[2] else (end > start):
                break
            spans.append((start, end))
            position = end + len(match[2])
        header = _inner_header(outer)
        slot.append(
            _CollatedIndex(Parser(content, spans[0], header).header if spans else header, spans)
        )
    return slot[0]


def _version(path: Path) -> object:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise FileContent(path, b"", None).damaged(0, "it cannot be unpacked") from None
    except OSError as error:
        raise Place(path).error(f"cannot be read: {error.strerror}.") from None


@contextmanager
def _content(file: File, room: int) -> Iterator[FileContent]:
    path = existing(file.path)
    with _reporting(path):
        if path.suffix == ".gz" and file.block is not None:
            unpack = partial(_unpacked, path, max(room, _COLLATED_ROOM))
            yield _unpacked_for_all_ranks.get((path, _version(path)), unpack)
        elif path.suffix == ".gz":
            yield _unpacked(path, room)
        else:
            with path.open("rb", buffering=0) as stream:
                if os.fstat(stream.fileno()).st_size == 0:
                    yield FileContent(path, b"", None)
                    return
                with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    yield FileContent(path, data, stream.fileno())


def _unpacked(path: Path, room: int) -> FileContent:
    most = _IN_MEMORY_BYTES + room + _MOST_SHRINKAGE * path.stat().st_size
    with gzip.open(path) as stream, ExitStack() as stack:
        chunks = iter(lambda: stream.read(_HEAD_BYTES), b"")
        start = b"".join(islice(chunks, _IN_MEMORY_BYTES // _HEAD_BYTES))
        if len(start) < _IN_MEMORY_BYTES:
            return FileContent(path, start, None)
        spill = stack.enter_context(tempfile.TemporaryFile())
        spill.write(start)
        for chunk in chunks:
            if spill.tell() > most:
                raise Place(path).error(
                    f"it unpacks to over {most / 2**20:,.0f} MiB, far more than such a file can "
                    "need. Restore it, or unpack it with gunzip if it is sound."
                )
            spill.write(chunk)
        spill.flush()
        content = FileContent(
            path, mmap.mmap(spill.fileno(), 0, access=mmap.ACCESS_READ), spill.fileno()
        )
        weakref.finalize(content, stack.pop_all().close)
        return content
