"""Solver results, read in place."""

from pathlib import Path

from vizdask.cases.foam.case import FoamCase
from vizdask.cases.model import Case


def open_case(path: Path) -> Case:
    return FoamCase.open(path)
