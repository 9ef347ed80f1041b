"""Two blocks with known fields, in each of PLOT3D's variants."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from tests.support.formats import lattice, scalar, vector


@dataclass(frozen=True)
class Variant:
    real: str = "f8"  # or "text"
    order: str = "<"
    mark: int = 4  # bytes before and after each record
    shapes: tuple = ((3, 4, 3), (4, 4, 3))
    is_counted: bool = True
    has_blanks: bool = False
    by_planes: bool = False
    is_overflow: bool = False
    longest: int = 2**31  # record, before Fortran splits it
    shift: float = 0.0

    def points(self):
        return [lattice((*s, 1)[:3], (2 * n, 0, 0)) for n, s in enumerate(self.shapes)]

    def grid(self, path):
        records = []
        for points, shape in zip(self.points(), self.shapes, strict=True):
            blanks = [np.int32(points.any(axis=1))] * self.has_blanks  # only the origin is blanked
            records += self._block([*(points + self.shift).T[: len(shape)], *blanks], shape)
        return self._write(path, [np.int32(self.shapes)], records)

    def solution(self, path, time=0.0):
        records, more = [], [np.int32([9, 1])] * self.is_overflow
        for points, shape in zip(self.points(), self.shapes, strict=True):
            conditions = [np.array([0.5, 0, 1e6, time])]
            conditions += [np.ones(3), np.int32([0]), np.ones(8)] * self.is_overflow
            states = [scalar(points, time), *vector(points, time).T[: len(shape)], points[:, 0]]
            states += [points[:, 1] + n for n in range(4 * self.is_overflow)]
            records += [conditions, *self._block(states, shape)]
        return self._write(path, [np.int32(self.shapes), *more], records)

    def functions(self, path):
        blocks = zip(self.points(), self.shapes, strict=True)
        records = [r for points, shape in blocks for r in self._block([*points.T[:2]], shape)]
        return self._write(path, [np.int32([(*shape, 2) for shape in self.shapes])], records)

    def _block(self, columns, shape):
        parts = shape[2] if self.by_planes else 1
        return [[np.split(column, parts)[k] for column in columns] for k in range(parts)]

    def _write(self, path, header, records):
        records = [[np.int32([len(self.shapes)])]] * self.is_counted + [header] + records
        path.write_bytes(b"".join(map(self._record, records)))
        return path

    def _record(self, arrays):
        if self.real == "text":  # as Fortran's list-directed output
            words = [
                f"{x:.16E}".replace("E", "D") if a.dtype.kind == "f" else str(x)
                for a in arrays
                for x in a.ravel().tolist()
            ]
            runs = [(len([*same]), word) for word, same in groupby(words)]
            return (", ".join(f"{n}*{w}" if n > 1 else w for n, w in runs) + "\n").encode()
        codes = [self.order + (self.real if a.dtype.kind == "f" else "i4") for a in arrays]
        data = b"".join(a.astype(code).tobytes() for a, code in zip(arrays, codes, strict=True))
        if not self.mark:
            return data
        parts, record = (
            [data[at : at + self.longest] for at in range(0, len(data), self.longest)],
            b"",
        )
        for n, part in enumerate(parts):
            signs = [-1 if n < len(parts) - 1 else 1, -1 if n else 1]
            marks = (np.array(signs) * len(part)).astype(f"{self.order}i{self.mark}")
            record += marks[:1].tobytes() + part + marks[1:].tobytes()
        return record
