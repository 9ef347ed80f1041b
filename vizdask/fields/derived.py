"""Fields that no solver wrote, but that are read and stored like those. Their names define them."""

import functools
import json
from collections.abc import Iterable
from typing import Any

from vizdask.sources import clouds

# A tree is a number, ("field", name), (".", tree, component), ("over time", reduction, tree),
# or (operation, *trees). ("time",) and ("normal",) take no operands. A statistic with a span of
# its own ends with its first and last time, of which one may be None.
Tree = float | tuple[Any, ...]

STATISTIC = "statistic:"  # begins the name of one that was taken in every cell
POSITIONS = {"cell": "position:cell", "point": "position:point"}

_GRADIENT = "gradient:"


def gradient_name(tree: Tree) -> str:
    return _GRADIENT + json.dumps(tree, separators=(",", ":"))


def differentiated(field: str) -> Tree | None:
    """What it is the gradient of, if it is one."""

    def as_tuples(value: Any) -> Any:
        return tuple(map(as_tuples, value)) if isinstance(value, list) else value

    is_gradient = field.startswith(_GRADIENT)
    return as_tuples(json.loads(field.removeprefix(_GRADIENT))) if is_gradient else None


def needs_mesh(field: str) -> bool:
    return field.startswith(_GRADIENT) or field in POSITIONS.values()


@functools.lru_cache(1024)
def is_derived(field: str) -> bool:
    return needs_mesh(field) or field.startswith(STATISTIC)


def is_position(field: str) -> bool:
    cloud, name = clouds.cloud_of(field)
    return name == clouds.POSITIONS if cloud else field in POSITIONS.values()


def short_name(field: str) -> str:
    return field.partition(":")[0] if is_derived(field) else field


def leaves(tree: Tree) -> list[tuple[Any, ...]]:
    """The fields, the outermost statistics, the time and the normal."""
    if not isinstance(tree, tuple):
        return []
    if tree[0] in ("field", "over time", "time", "normal"):
        return [tree]
    return [leaf for part in tree[1:] for leaf in leaves(part)]


def with_inputs(fields: Iterable[str]) -> list[str]:
    """These, and all that they are derived from at the same step."""
    found = list(fields)
    for field in found:
        found += [leaf[1] for leaf in leaves(differentiated(field) or 0.0) if leaf[0] == "field"]
    return sorted(set(found))


def solver_fields(fields: Iterable[str]) -> tuple[str, ...]:
    """Those that must be read from the case to have these."""
    return tuple(field for field in with_inputs(fields) if not is_derived(field))
