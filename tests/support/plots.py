"""Running plot views, and reading their tables."""

import csv

import numpy as np

from tests.support.campaigns import render

SMALL = [320, 200]


def plot(folder, **keys):
    return render(folder, **{"case": "case", "size": SMALL, "formats": ["npy"]} | keys)


def cells(folder, name):
    with (folder / "out" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def table(folder, name):
    """Its columns by name."""
    header, *rows = cells(folder, name)
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    return {
        name: list(own) if name == "case" else np.array([float(cell or "nan") for cell in own])
        for name, own in columns.items()
    }
