"""Reading stored samples back."""

from pathlib import Path

import numpy as np

from vizdask._util.arrayfile import ArrayFile
from vizdask._util.arrays import Array
from vizdask.errors import InputError
from vizdask.fields.formula import Statistic
from vizdask.tasks.specs import Sampled

ALL_STEPS = "all"  # the one step that a statistic's file has


class Samples:
    def __init__(self, sampled: Sampled) -> None:
        self._fields = {field: ArrayFile(path) for field, path in sampled.fields.items()}
        self._statistics = {key: ArrayFile(path) for key, path in sampled.statistics.items()}

    def at(self, step: str, rows: slice | None = None) -> dict[str | Statistic, Array]:
        """Raises `InputError` for a step whose data could not be read."""
        values: dict[str | Statistic, Array] = {}
        for field, file in self._fields.items():
            values[field] = checked(file, step).rows(step, rows)
        for statistic, file in self._statistics.items():
            values[statistic] = checked(file, ALL_STEPS).rows(ALL_STEPS, rows)
        return values

    def in_pieces(self, step: str, pieces: list[int]) -> dict[str | Statistic, Array]:
        """Of geometry that changes with the step, which is stored piece by piece."""
        return {
            field: np.concatenate([checked(file, step)[f"{step}/{piece}"] for piece in pieces])
            for field, file in self._fields.items()
        }


def geometry_at(file: ArrayFile, step: str) -> Path:
    """The file itself, unless it points to others: a track does, and so does a statistic."""
    names = checked(file, step).meta.get("geometries")
    return file.path.with_name(names[step]) if names else file.path


def checked(file: ArrayFile, step: str) -> ArrayFile:
    if problem := file.meta.get("problems", {}).get(step):
        raise InputError(problem)
    return file
