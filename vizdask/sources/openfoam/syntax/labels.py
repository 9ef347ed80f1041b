"""The lists that say which points make a face, and which cells it lies between."""

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.lists import NumberList, text_numbers
from vizdask.sources.openfoam.syntax.parser import Parser

MOST_REPEATS = 1000  # only tiny meshes repeat one label throughout

MAX_LABEL = 2**31 - 1
LABELS_AT_ONCE = 2**15  # which stay in the processor's cache while they are checked


def plain_list(parser: Parser, kind: str) -> NumberList:
    numbers = parser.numbers(kind)
    if numbers.repeated and numbers.count > MOST_REPEATS:
        raise parser.damaged(f"one value is repeated {numbers.count:,} times")
    return numbers


def _labels(parser: Parser, padded: bool = False) -> Array:
    numbers = plain_list(parser, "label")
    narrow = numbers.binary and numbers.dtype.itemsize == 4
    labels = numbers.read(np.int32 if narrow else np.int64)[:, 0]
    if padded and len(labels) and labels[-1] == -1:  # old meshes give boundary faces a -1
        labels = labels[: np.count_nonzero(labels != -1)]
    return _checked(labels, parser)


def _checked(labels: Array, parser: Parser) -> Array:
    if _highest(labels) > MAX_LABEL:
        raise parser.damaged("a label is negative or above 2**31")
    return labels.astype(np.int32, copy=False)


def _highest(labels: Array) -> int:
    """A negative one counts as higher than any other."""
    return int(labels.view(f"u{labels.itemsize}").max(initial=0))


def _are_of_faces(offsets: Array, labels: int) -> bool:
    for start in range(0, len(offsets) - 1, LABELS_AT_ONCE):
        some = offsets[start : start + LABELS_AT_ONCE + 1]
        if _highest(some) > labels or np.diff(some).min() < 3:
            return False
    return bool(offsets[0] == 0 and offsets[-1] == labels)


def read_cells(file: File, padded: bool = False) -> Array:
    with open_foam(file) as parser:
        return _labels(parser, padded)


def read_faces(file: File) -> tuple[Array, Array]:
    with open_foam(file) as parser:
        if parser.header.get("class") == "faceCompactList":
            offsets, labels = plain_list(parser, "label").read(np.int64)[:, 0], _labels(parser)
            offsets = offsets if len(offsets) else np.zeros(1, np.int64)
        elif parser.binary:
            offsets, labels = _binary_faces(parser)
        else:
            offsets, labels = _text_faces(parser)
        if not _are_of_faces(offsets, len(labels)):
            raise parser.damaged("the faces' sizes do not agree with their points")
        return offsets, labels


def _binary_faces(parser: Parser) -> tuple[Array, Array]:
    """Each face as a list of its own, as foam-extend and some meshers write them."""
    count, sizes, labels = parser.length(), [], bytearray()
    if count and parser.token() != "(":
        raise parser.damaged("expected a list of faces")
    for _ in range(count):
        face = plain_list(parser, "label")
        sizes.append(face.count)
        labels += face.read(np.int64).data
    if count and parser.token() != ")":
        raise parser.damaged("the list of faces is not closed")
    return offsets_of(np.array(sizes, np.int64)), _checked(np.frombuffer(labels, np.int64), parser)


def _text_faces(parser: Parser) -> tuple[Array, Array]:
    faces = parser.numbers("face")
    # `4(0 1 2 3)` is read as `4 -1 0 1 2 3`, which marks where each face starts.
    numbers = text_numbers(parser.content, faces.start, faces.end, True, opener=b" -1 ")
    marks = np.flatnonzero(numbers == -1)
    sizes = np.diff(marks, append=len(numbers) + 1) - 2
    if len(marks) != faces.count or not np.array_equal(sizes, numbers[marks - 1]):
        raise parser.damaged("the faces' sizes do not agree with their points")
    labels = np.delete(numbers, np.concatenate([marks, marks - 1]))
    return offsets_of(sizes), _checked(labels, parser)
