"""Colour maps by name."""

import functools

import numpy as np

from vizdask.errors import suggest

DEFAULT = "coolwarm"
LEVELS = 256

# Where libraries disagree about a name, ParaView users expect ParaView's.
_PREFERRED = {"coolwarm": "paraview:coolwarm"}


@functools.cache
def palette(name: str) -> bytes:
    """`LEVELS` RGB triples, from low to high. Raises `ValueError` for an unknown name."""
    import cmap  # slow to import, and only planning needs it

    base, reverse = _folded(name).removesuffix("_r"), _folded(name).endswith("_r")
    catalog = cmap.Catalog()
    known = {_folded(key): key for key in (*catalog.short_keys(), *catalog.namespaced_keys())}
    if base not in known:
        raise ValueError(f"unknown colour map '{name}'. {suggest(name, catalog.short_keys())}")
    qualified = _PREFERRED.get(base) or catalog.resolve(known[base])  # a bare name logs a warning
    colours = cmap.Colormap(qualified)(np.linspace(0, 1, LEVELS), N=LEVELS)
    table = np.round(255 * colours[:, :3]).astype(np.uint8)
    return (table[::-1] if reverse else table).tobytes()


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")
