"""Which of Tecplot's variables are the coordinates. Only their names can tell."""

import re
from functools import lru_cache

_UNIT = re.compile(r"\s*[(\[<{].*")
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
    names = [_UNIT.sub("", name.lower()) for name in variables]
    x, y, z = (_named(names, axis) for axis in range(3))
    if not is_solid and (x, y) == (0, 1) and z not in (None, 2):
        return (x, y, None), True  # a later Z is a field, such as the mixture fraction
    if (x, y, z).count(None) <= (not is_solid):
        return (x, y, z), False
    return (0, 1, 2 if is_solid else None), True  # as Tecplot does


def _named(names: list[str], axis: int) -> int | None:
    forms = (re.compile(form.format("xyz"[axis], axis)) for form in _FORMS)
    return next((p for form in forms for p, name in enumerate(names) if form.fullmatch(name)), None)
