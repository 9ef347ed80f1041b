"""Which component of a vector or tensor is which, from the names that a file gives them."""

import re

_WANTED = {
    3: ["x", "y", "z"],
    6: ["xx", "xy", "xz", "yy", "yz", "zz"],
    9: [row + column for row in "xyz" for column in "xyz"],
}
_AXES = ("xyz", "012", "123", "uvw", "ijk")


def component_order(names: list[str], tensor_order: str) -> list[int] | None:
    """The places of x, y, z, or of a tensor's rows. None if they need no sorting.

    `tensor_order` holds for six components whose names say nothing.
    """
    if not (wanted := _WANTED.get(len(names))):
        return None
    stored = _as_axes(names, wanted) or (tensor_order.split() if len(names) == 6 else wanted)
    return None if stored == wanted else [stored.index(component) for component in wanted]


def _as_axes(names: list[str], wanted: list[str]) -> list[str] | None:
    """It takes `XY`, `01`, `R_12`, `S(1,2)`, `u'v'` and `xy stress` alike."""
    words = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    # What all the names have in common says nothing.
    letters = [column for column in zip(*words, strict=False) if len(set(column)) > 1]
    words = ["".join(word) for word in zip(*letters, strict=True)]
    for axes in _AXES:
        found = [word.translate(str.maketrans(axes, "xyz")) for word in words]
        if len(wanted) == 6:
            found = ["".join(sorted(pair)) for pair in found]
        if sorted(found) == wanted:
            return found
    return None
