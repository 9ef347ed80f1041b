"""Which of Tecplot's variables are the coordinates. Only their names can tell."""

import re
from functools import lru_cache

_BRACKET = re.compile(r"(?s)([^(\[<{]*).?([^)\]>}]*).*")
_LENGTH = re.compile(r"|-|[nuµμmck]?m|(milli|centi)?met(er|re)s?|microns?|in(ch|ches)?|ft|feet")
_WORD = r"(?:coord(?:inate)?s?|coor|pos(?:ition)?|points?|nodes?|grid)"
# From the most to the least certain: X [m], CoordinateX, x/c.
_FORMS = (
    "{0}",
    rf"{_WORD}[-_ :.]?[{{0}}{{1}}]|{{0}}[-_ .]?{_WORD}",
    r"{0}(\s*/\s*\w+|[_ ][cmk]?m|\*)",
)


@lru_cache(maxsize=64)
def axes_of(variables: tuple[str, ...], is_solid: bool) -> tuple[tuple[int | None, ...], bool]:
    """The variable for each of x, y and z, and whether their names left it in doubt."""
    names = _without_units(variables)
    x, y, z = (_named(names, axis) for axis in range(3))
    leading = [_named(names[axis : axis + 1], axis) is not None for axis in range(3)]
    if leading[0] and leading[1]:  # a later, plainer name is then a field
        x, y, z = 0, 1, 2 if leading[2] else z
    if not is_solid and (x, y) == (0, 1) and z not in (None, 2):
        return (x, y, None), True  # a later Z is a field, such as the mixture fraction
    if (x, y, z).count(None) <= (not is_solid):
        return (x, y, z), False
    return (0, 1, 2 if is_solid else None), True  # as Tecplot does


def _without_units(variables: tuple[str, ...]) -> list[str]:
    """`Y(O2)` is a mass fraction. A unit is one of length, or the first axis's if two have it."""
    found = [match for name in variables if (match := _BRACKET.fullmatch(name.lower()))]
    parts = [(match[1].strip(), match[2].strip()) for match in found]
    of_axes = [u for name, u in parts if any(_named([name], a) == 0 for a in range(3))]
    shared = {unit for unit in of_axes[:1] if unit in of_axes[1:]}
    return [name if _LENGTH.fullmatch(unit) or unit in shared else "" for name, unit in parts]


def _named(names: list[str], axis: int) -> int | None:
    forms = (re.compile(form.format("xyz"[axis], axis)) for form in _FORMS)
    return next((p for form in forms for p, name in enumerate(names) if form.fullmatch(name)), None)
