"""Whether the x, y and z of a formula are those of cells or of points."""

from collections.abc import Callable
from typing import Any

from vizdask.fields.derived import POSITIONS, differentiated, gradient_name
from vizdask.fields.formula import Expression
from vizdask.mesh.piece import Association


def with_positions(expression: Expression, association: Callable[[str], Association]) -> Expression:
    """They are taken where the fields beside them lie; alone, at points, which is exact."""
    others = {association(f) for f in expression.all_fields if f not in POSITIONS.values()}

    def placed(tree: Any) -> Any:
        if not isinstance(tree, tuple):
            return tree
        if tree[0] != "field":
            return tuple(map(placed, tree))
        if inner := differentiated(tree[1]):
            return "field", gradient_name(with_positions(Expression(inner), association).tree)
        is_position = tree[1] in POSITIONS.values()
        return (
            ("field", POSITIONS["cell" if "cell" in others else "point"]) if is_position else tree
        )

    return Expression(placed(expression.tree))
