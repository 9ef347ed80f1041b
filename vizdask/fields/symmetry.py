"""A formula as it reads on a reflected or rotated copy of the model, in the model's own fields.

Signs and turns are carried outwards as far as they go, so that most formulas come out unchanged or
merely turned, and need no gradient or statistic of their own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vizdask.fields.derived import Tree, differentiated, gradient_name, is_position, leaves
from vizdask.fields.formula import Expression
from vizdask.fields.functions import COMPONENTS, OF_GRADIENTS, drawn
from vizdask.fields.names import is_handed
from vizdask.mesh.transforms import IDENTITY, Transform

_TRIALS = 500


class _Moved(NamedTuple):
    tree: Tree
    is_turned: bool = False
    sign: int = 1


def on_copy(expression: Expression, copy: Transform, size_of: Callable[[str], int]) -> Expression:
    """`size_of` gives a field's components."""
    mover = _Mover(copy, size_of)
    return expression if copy == IDENTITY else Expression(mover.whole(mover.move(expression.tree)))


def is_symmetric(expression: Expression, copy: Transform, size_of: Callable[[str], int]) -> bool:
    """Whether its value, or its magnitude if it has components, is the same on the copy."""
    moved, random = on_copy(expression, copy, size_of), np.random.default_rng(0)
    sizes = {field: size_of(field) for field in (*expression.all_fields, *moved.all_fields)}
    inputs = expression.input_sizes(sizes) | moved.input_sizes(sizes)
    scales = 10.0 ** random.uniform(-3, 6, (_TRIALS, 1))  # to pass any thresholds that it has
    values = {key: scales * random.normal(size=(_TRIALS, n)) for key, n in inputs.items()}
    ours, theirs = (drawn(each.evaluate(values, 1.0)) for each in (expression, moved))
    return bool(np.allclose(ours, theirs, rtol=1e-5, atol=0, equal_nan=True))


class _Mover:
    def __init__(self, copy: Transform, size_of: Callable[[str], int]) -> None:
        self._copy, self._size_of, self._numbers = copy, size_of, ("numbers", *copy.rows)

    def whole(self, moved: _Moved) -> Tree:
        tree = ("turn", self._numbers, moved.tree) if moved.is_turned else moved.tree
        return tree if moved.sign == 1 else ("USub", tree)

    def move(self, tree: Any) -> _Moved:
        match tree:
            case float() | ("time",):
                return _Moved(tree)
            case ("normal",):
                return _Moved(tree, True)
            case ("field", name):
                return self._field(name)
            case ("over time", reduction, inner, *span):
                moved = self.move(inner)
                if reduction == "mean":
                    return moved._replace(tree=("over time", reduction, moved.tree, *span))
                is_size = moved.is_turned or reduction in ("rms", "std")
                return _Moved(
                    ("over time", reduction, moved.tree if is_size else self.whole(moved), *span)
                )
            case (".", ("field", name), axis) if is_position(name):
                if not self._copy.shift["xyz".index(axis)]:
                    return self._component(_Moved(tree[1], True), axis)
                return _Moved((".", self._field(name).tree, axis))
            case (".", inner, name):
                return self._component(self.move(inner), name)
            case ("vector", *parts) if self._are_components(parts):
                fields = Expression(tree).all_fields
                is_curl = all(is_handed(field, 3) for field in fields)
                return _Moved(tree, True, self._copy.handedness if is_curl else 1)
            case ("column", inner, number):
                if (moved := self.move(inner)).is_turned:
                    row = self._copy.matrix[int(number)]
                    if np.count_nonzero(row) == 1:
                        column = ("column", moved.tree, float(np.flatnonzero(row)[0]))
                        return _Moved(column, True, moved.sign * round(row.sum()))
        return self._operation(tree[0], [self.move(part) for part in tree[1:]])

    def _field(self, name: str) -> _Moved:
        tree: Tree = ("field", name)
        if is_position(name):
            return _Moved(("Add", ("turn", self._numbers, tree), ("numbers", *self._copy.shift)))
        if inner := differentiated(name):
            moved = self.move(inner)
            tree = ("field", gradient_name(moved.tree))
            if moved.is_turned or self._size_of(name) == 3:
                return _Moved(tree, True, moved.sign)
            return _Moved(("turn derivatives", self._numbers, tree), False, moved.sign)
        size = self._size_of(name)
        return _Moved(tree, size > 1, self._copy.handedness if is_handed(name, size) else 1)

    def _are_components(self, parts: list[Any]) -> bool:
        """Some formats store a vector as one scalar field for each axis."""
        varying = [Expression(part) for part in parts if leaves(part)]
        return len(varying) > 1 and all(
            not each.uses("normal") and all(self._size_of(f) == 1 for f in each.all_fields)
            for each in varying
        )

    def _component(self, moved: _Moved, name: str) -> _Moved:
        if not moved.is_turned:
            return _Moved((".", moved.tree, name), False, moved.sign)
        rows = self._copy.matrix[["xyz".index(axis) for axis in name]]
        axes = "".join(COMPONENTS[3][number] for number in np.abs(rows).argmax(axis=1))
        if np.count_nonzero(rows) > len(name) or (len(name) == 2 and axes != name):
            return _Moved((".", self.whole(moved), name))
        return _Moved((".", moved.tree, axes), False, moved.sign * round(rows.sum(axis=1).prod()))

    def _operation(self, operation: str, parts: list[_Moved]) -> _Moved:
        tree, (first, *_, last) = (operation, *(part.tree for part in parts)), parts[:1] + parts
        sign, are_turned = first.sign * last.sign, first.is_turned and last.is_turned
        if operation == "mag" or (operation == "abs" and not first.is_turned):
            return _Moved(tree)
        if operation in ("USub", "UAdd") or (operation in ("Add", "Sub") and first[1:] == last[1:]):
            return first._replace(tree=tree)
        if operation == "Mult" or (operation == "Div" and not last.is_turned):
            return _Moved(tree, first.is_turned or last.is_turned, sign)
        if operation == "Pow" and not first.is_turned and last.tree in (2.0, 4.0):
            return _Moved(tree)
        if operation == "dot" and are_turned:
            return _Moved(tree, False, sign)
        if operation in ("cross", "curl") and are_turned:
            return _Moved(
                tree, True, self._copy.handedness * (sign if len(parts) > 1 else first.sign)
            )
        if operation in OF_GRADIENTS and first.is_turned:
            return _Moved(tree, False, first.sign if operation == "div" else 1)
        return _Moved((operation, *map(self.whole, parts)))
