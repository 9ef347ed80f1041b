"""XDMF's arrays: text, HDF5 or raw binary, and slabs and functions of those."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import check_present, damaged
from vizdask.sources.vtk.formats import hdf5
from vizdask.sources.vtk.formats.solver_text import NotANumberError, numbers_in
from vizdask.sources.vtk.formats.xdmf.document import Document, Element, setting

_MOST_DEPTH = 8
_MOST_PARTS = 4096
_KINDS = {"float": "f", "double": "f", "int": "i", "uint": "u", "short": "i", "ushort": "u"}
_KINDS |= {"char": "i", "uchar": "u"}
_DEFAULT_BYTES = {"double": "8", "short": "2", "ushort": "2", "char": "1", "uchar": "1"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "sin", "cos", "tan")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan")},
}


class Items(ExitStack):
    """Reads DataItems, and keeps their HDF5 files open until it is closed."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._open: dict[Path, Any] = {}

    def values(self, item: Element) -> Array:
        list(parts_of(self._document, item))  # it checks how deep they are nested
        return self._values(item)

    def whole_numbers(self, item: Element) -> Array:
        values = self.values(item)
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int64, copy=False)
        if values.dtype.kind == "f" and (whole != values).any():
            raise self._document.damaged(item, "some of its numbers are not whole")
        return whole

    def _values(self, item: Element) -> Array:
        kind, parts = _kind(item), self._document.children(item, "DataItem")
        if kind == "uniform":
            values = self._stored(item, None)
        elif kind == "function":
            values = self._function(item, [self._values(part) for part in parts])
        elif kind == "hyperslab" and len(parts) == 2:
            values = self._slab(item, *parts)
        elif kind == "coordinates" and len(parts) == 2:
            places, source = self.whole_numbers(parts[0]), self._values(parts[1])
            try:
                values = source[tuple(places.reshape(-1, source.ndim).T)]
            except (IndexError, ValueError):
                raise self._document.damaged(item, "it picks values that are not there") from None
        else:
            raise self._document.refusal(item, f"DataItem of type '{kind}' in {len(parts)} parts")
        shape = dimensions(self._document, item)
        return values.reshape(shape) if shape and math.prod(shape) == values.size else values

    def _slab(self, item: Element, selection: Element, source: Element) -> Array:
        rows = self.whole_numbers(selection).ravel()
        if not rows.size or rows.size % 3:
            raise self._document.damaged(item, "its slab lacks a start, a stride or a count")
        if _kind(source) == "uniform":
            return self._stored(source, rows.reshape(3, -1))
        return self._cut(item, self._values(source), rows.reshape(3, -1))

    def _cut(self, item: Element, source: Any, slab: Array | None) -> Array:
        """`source` is read only where it is cut."""
        if slab is None:  # a map of a file would keep the file open
            return np.array(source[...], copy=isinstance(source, np.memmap) or None)
        rank, shape = slab.shape[1], dimensions(self._document, item)
        if rank != len(source.shape) and len(shape) == rank and math.prod(shape) == source.size:
            source = np.reshape(source[...], shape)
        spans = slab.T.tolist()
        if rank != len(source.shape) or not all(
            start >= 0 and stride > 0 and count >= 0 and start + stride * (count - 1) < size
            for (start, stride, count), size in zip(spans, source.shape, strict=True)
        ):
            raise self._document.damaged(item, f"its slab is not within its {source.shape} values")
        return np.array(source[tuple(slice(a, a + b * count, b) for a, b, count in spans)])

    def _stored(self, item: Element, slab: Array | None) -> Array:
        format, shape = setting(item, "Format", default="xml"), dimensions(self._document, item)
        if format == "xml":
            return self._cut(item, self._text(item, shape), slab)
        if format not in ("hdf", "hdf5", "h5", "binary"):
            raise self._document.refusal(item, f"format '{format}'")
        path = heavy_file(self._document, item)
        assert path
        check_present(path)
        if format == "binary":
            values = self._cut(item, self._binary(item, path, shape), slab)
        else:
            values = self._hdf5(item, path, slab)
        if values.dtype.kind not in "fiub":
            raise self._document.damaged(item, f"its values in {path.name} are not numbers")
        return values

    def _text(self, item: Element, shape: tuple[int, ...]) -> Array:
        """In double precision, whatever it states: its default would round map coordinates."""
        if len(item):
            raise self._document.refusal(item, "DataItem with elements among its text")
        try:
            values = numbers_in((item.text or "").encode())
        except NotANumberError:
            raise self._document.damaged(item, "some of its values are not numbers") from None
        if not shape:
            return values
        if values.size < (count := math.prod(shape)):
            raise self._document.damaged(item, f"it has {values.size} of its {count} values")
        return values[:count].reshape(shape)

    def _binary(self, item: Element, path: Path, shape: tuple[int, ...]) -> Array:
        if (packing := setting(item, "Compression", default="raw")) != "raw":
            raise self._document.refusal(item, f"binary files packed by {packing}")
        name = setting(item, "NumberType", "DataType", default="float")
        size = setting(item, "Precision", default=_DEFAULT_BYTES.get(name, "4"))
        size, start = "1" if "char" in name else size, setting(item, "Seek", default="0")
        order = ">" if setting(item, "Endian") == "big" else "<"
        sizes = ("4", "8") if _KINDS.get(name) == "f" else ("1", "2", "4", "8")
        if name not in _KINDS or size not in sizes or not re.fullmatch(r"[0-9]{1,18}", start):
            raise self._document.damaged(item, "its NumberType, Precision or Seek is unknown")
        dtype = np.dtype(order + _KINDS[name] + size)
        if not shape or not all(shape):
            return np.empty(0)
        needed = int(start) + math.prod(shape) * dtype.itemsize
        if (present := path.stat().st_size) < needed:
            raise damaged(path, f"it is cut short: it has {present} of {needed} bytes")
        return np.memmap(path, dtype, "r", int(start), shape)

    def _hdf5(self, item: Element, path: Path, slab: Array | None) -> Array:
        import h5py  # it is slow to import

        name, _, selection = _address(item)[1].partition("|")
        try:
            if path not in self._open:
                hdf5.check_size(path)
                # A running solver holds the lock, and parallel file systems often have none.
                self._open[path] = self.enter_context(h5py.File(path, locking=False))
            source = self._open[path].get(name)
            if not isinstance(source, h5py.Dataset) or source.shape is None:
                raise damaged(path, f"it has no data set '{name}'")
            if selection:  # XDMF 3 writes starts, strides, counts and the whole's shape so
                own = np.array([part.split() for part in selection.split(":")[:3]], np.int64)
                source = self._cut(item, source, own.reshape(3, -1))
            return self._cut(item, source, slab)
        except (OSError, KeyError, ValueError, RuntimeError, TypeError, OverflowError) as error:
            raise damaged(path, f"'{name}' cannot be read ({str(error)[:200]})") from None

    def _function(self, item: Element, parts: list[Array]) -> Array:
        text = " ".join(item.get("Function", "").lower().split())
        # Commas interleave the arguments of JOIN, and semicolons put them end to end.
        code = text.replace("$", "_").replace(";", ",")

        def value(node: ast.expr) -> Any:
            match node:
                case ast.Constant(int(number) | float(number)):
                    return float(number)
                case ast.Name(name) if name.startswith("_"):
                    return parts[int(name[1:])].ravel().astype(np.float64)
                case ast.BinOp(left, sign, right):
                    return _OPERATORS[type(sign)](value(left), value(right))
                case ast.UnaryOp(sign, operand):
                    return _OPERATORS[type(sign)](value(operand))
                case ast.Call(ast.Name("join"), arguments) | ast.Tuple(arguments) if (
                    ";" not in text
                ):
                    return np.stack(np.broadcast_arrays(*map(value, arguments)), axis=-1).ravel()
                case ast.Call(ast.Name("join"), arguments) | ast.Tuple(arguments) if (
                    "," not in text
                ):
                    return np.concatenate([*map(value, arguments)])
                case ast.Call(ast.Name(name), [argument]):
                    return _FUNCTIONS[name](value(argument))
            raise ValueError

        try:
            with np.errstate(all="ignore"):
                return np.atleast_1d(value(ast.parse(code[:2000], mode="eval").body))
        except (SyntaxError, ValueError, LookupError, RecursionError, OverflowError):
            raise self._document.refusal(item, f"function '{text[:200]}' of these arrays") from None


def dimensions(document: Document, element: Element, *others: str) -> tuple[int, ...]:
    """The slowest first."""
    words = setting(element, "Dimensions", *others).split()
    if len(words) > 8 or not all(re.fullmatch(r"[0-9]{1,15}", word) for word in words):
        raise document.damaged(element, "its dimensions are not whole numbers")
    return tuple(map(int, words))


def parts_of(document: Document, element: Element) -> Iterator[Element]:
    """It, and the DataItems in it at any depth."""
    pending = [(element, 0)]
    for _ in range(_MOST_PARTS):
        if not pending:
            return
        item, depth = pending.pop()
        if depth > _MOST_DEPTH:
            break
        yield item
        pending += [(part, depth + 1) for part in document.children(item, "DataItem")[::-1]]
    raise document.damaged(element, "its DataItems are nested without end")


def heavy_file(document: Document, item: Element) -> Path | None:
    format = setting(item, "Format", default="xml")
    if item.tag != "DataItem" or _kind(item) != "uniform" or format == "xml":
        return None
    name = (item.text or "").strip() if format == "binary" else _address(item)[0]
    if not 0 < len(name.encode()) < 1024 or any(len(n) > 255 for n in name.encode().split(b"/")):
        raise document.damaged(item, "it names no file")
    folder, name = document.file_of(item).parent, name.replace("\\", "/")
    # Solvers also write the path from where they ran, which moving the result breaks.
    places = folder / name, document.path.parent / name, folder / name.rpartition("/")[2]
    return next((place for place in places if place.is_file()), places[0])


def _address(item: Element) -> tuple[str, str]:
    text = re.sub(r"^(FILE|SERIAL|PARALLEL):", "", (item.text or "").strip())
    name, bar, selection = text.partition("|")
    file, _, inside = name.partition(":/") if name.count(":/") == 1 else name.rpartition(":")
    return file.strip(), f"/{inside.strip().lstrip('/')}{bar}{selection}"


def _kind(item: Element) -> str:
    kind = setting(item, "ItemType", "Type", default="uniform")
    return kind if "ItemType" in item.attrib or kind in ("hyperslab", "function") else "uniform"
