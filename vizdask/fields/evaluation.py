"""Where a formula is evaluated: where its fields are stored, before any interpolation."""

from collections.abc import Callable, Mapping
from typing import Literal

from vizdask._util.arrays import Array
from vizdask.fields.derived import Tree, leaves
from vizdask.fields.formula import NORMAL, Expression, Statistic
from vizdask.mesh.piece import Association

# Cells, points and the shape's normal have no place in common, so they meet on the shape.
Location = Literal["cell", "point", "shape"]
Term = str | Statistic  # a field, a statistic or `NORMAL`
Associations = Mapping[str, Association]


def location_of(expression: Expression, associations: Associations) -> Location:
    found = {associations[field] for field in expression.all_fields}
    return found.pop() if len(found) == 1 and not expression.uses("normal") else "shape"


def evaluate(
    expression: Expression,
    associations: Associations,
    time: float,
    read: Callable[[Term, Location], Array],
    interpolate: Callable[[Array, Location], Array],
) -> Array:
    """At the expression's own location. `interpolate` takes values from theirs to the shape."""
    values = dict[Term, Array]()
    if (location := location_of(expression, associations)) != "shape":
        terms: list[Term] = [*expression.fields, *expression.statistics]
        return expression.evaluate({term: read(term, location) for term in terms}, time)

    def on_shape(tree: Tree) -> Tree:
        """With a stand-in for each of the largest parts that have one location."""
        if not isinstance(tree, tuple) or all(leaf == ("time",) for leaf in leaves(tree)):
            return tree
        part, name = Expression(tree), str(len(values))
        if (own := location_of(part, associations)) != "shape":
            values[name] = interpolate(evaluate(part, associations, time, read, interpolate), own)
        elif tree[0] in ("normal", "over time"):
            values[name] = read(NORMAL if tree[0] == "normal" else part.statistics[0], "shape")
        else:
            return (tree[0], *map(on_shape, tree[1:]))
        return "field", name

    return Expression(on_shape(expression.tree)).evaluate(values, time)
