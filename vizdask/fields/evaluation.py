"""Where a formula is evaluated: where its fields are stored, before any interpolation."""

from collections.abc import Callable, Mapping
from typing import Literal

from vizdask._util.arrays import Array
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.piece import Association

# Cells and points have no place in common, so a formula of both is evaluated on the shape.
Location = Literal["cell", "point", "shape"]
Term = str | Statistic  # a field or a statistic
Associations = Mapping[str, Association]


def location_of(expression: Expression, associations: Associations) -> Location:
    found = {associations[field] for field in expression.all_fields}
    return found.pop() if len(found) == 1 else "shape"


def evaluate(
    expression: Expression,
    associations: Associations,
    read: Callable[[Term, Location], Array],
    interpolate: Callable[[Array, Location], Array],
) -> Array:
    """At the expression's own location. `interpolate` takes values from theirs to the shape."""
    location, values = location_of(expression, associations), dict[Term, Array]()
    terms: list[Term] = [*expression.fields, *expression.statistics]
    for term in terms:
        own = associations[term] if isinstance(term, str) else location_of(term.of, associations)
        values[term] = read(term, own) if own == location else interpolate(read(term, own), own)
    return expression.evaluate(values)
