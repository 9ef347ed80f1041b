"""Formulas over fields. They are walked as syntax trees against an allow-list, never `eval`ed.

A value is an array of shape (samples, components), so a scalar broadcasts over a vector.
"""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.variable import Reduction
from vizdask.errors import suggest
from vizdask.fields.names import AmbiguousNameError, hide_names

MAX_LENGTH = 2000
_MAX_TERMS = 5000  # with other variables' formulas written out

# A tree is a number, ("field", name), (".", tree, component), ("over time", reduction, tree),
# or (operation, *trees).
Tree = float | tuple[Any, ...]
Values = Mapping["str | Statistic", Array]  # by field or statistic


class ExpressionError(ValueError):
    pass


def magnitude(value: Array) -> Array:
    # A symmetric tensor stores each of its off-diagonal terms once.
    counts = np.array([1, 2, 2, 1, 2, 1] if value.shape[1] == 6 else [1] * value.shape[1], float)
    return np.sqrt(np.square(value) @ counts)[:, None]  # type: ignore[no-any-return]


def _of_vectors(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def checked(one: Array, other: Array) -> Array:
        if one.shape[1] != 3 or other.shape[1] != 3:
            raise ExpressionError("dot and cross take two vectors.")
        return function(one, other)

    return checked


def _vector(*parts: Array) -> Array:
    if any(part.shape[1] != 1 for part in parts):
        raise ExpressionError("vector takes two or three scalars.")
    return np.hstack(np.broadcast_arrays(*parts))


_FUNCTIONS: dict[str, tuple[int, Callable[..., Array]]] = {
    **{name: (1, getattr(np, name)) for name in ("abs", "sqrt", "exp", "log", "log10", "sign")},
    **{name: (1, getattr(np, name)) for name in ("sin", "cos", "tan", "tanh")},
    **{f"a{name}": (1, getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan")},
    "atan2": (2, np.arctan2),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "clip": (3, np.clip),
    "where": (3, np.where),
    "mag": (1, magnitude),
    "dot": (2, _of_vectors(lambda one, other: (one * other).sum(axis=1, keepdims=True))),
    "cross": (2, _of_vectors(np.cross)),
    "vector": (3, _vector),
}
_OPERATORS: dict[str, Callable[..., Array]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "USub": np.negative,
    "UAdd": np.positive,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
}
_COMPONENTS = {
    3: ("x", "y", "z"),
    6: ("xx", "xy", "xz", "yy", "yz", "zz"),
    9: ("xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"),
}


@dataclass(frozen=True)
class Statistic:
    """A mean keeps the components. The other reductions take the magnitude."""

    reduction: Reduction
    of: "Expression"


@dataclass(frozen=True)
class Expression:
    tree: Tree

    def over_time(self, reduction: Reduction) -> "Expression":
        return Expression(("over time", reduction, self.tree))

    @classmethod
    def of_field(cls, name: str) -> "Expression":
        return cls(("field", name))

    @classmethod
    def parse(
        cls, text: str, resolve: Callable[[str], "Expression"], known: Collection[str] = ()
    ) -> "Expression":
        """`resolve` says what a name stands for, or raises `ExpressionError`.

        The `known` names need no quotes, whatever signs they hold.
        """
        if len(text) > MAX_LENGTH:
            raise ExpressionError(f"it is longer than the limit of {MAX_LENGTH} characters.")
        try:
            source, hidden = hide_names(text, known)
            body = ast.parse(" ".join(source.split()), mode="eval").body
            tree = _translate(body, lambda name: resolve(hidden.get(name, name)))
            if len(_terms(tree)) > _MAX_TERMS:
                raise RecursionError
        except AmbiguousNameError as error:
            raise ExpressionError(str(error)) from None
        except SyntaxError as error:
            where = f" at character {error.offset}" if error.offset and not hidden else ""
            raise ExpressionError(f"'{text}' is not a formula: {error.msg}{where}.") from None
        except (RecursionError, MemoryError, OverflowError):
            raise ExpressionError("it is too large or too deeply nested. Simplify it.") from None
        return cls(tree)

    @property
    def fields(self) -> tuple[str, ...]:
        """Those that it takes at one step, not through a statistic."""
        return tuple(sorted({term[1] for term in _leaves(self.tree) if term[0] == "field"}))

    @property
    def statistics(self) -> tuple[Statistic, ...]:
        """Not those inside other statistics."""
        terms = dict.fromkeys(term for term in _leaves(self.tree) if term[0] == "over time")
        return tuple(Statistic(reduction, Expression(tree)) for _, reduction, tree in terms)

    @property
    def all_fields(self) -> tuple[str, ...]:
        inner = (field for statistic in self.statistics for field in statistic.of.all_fields)
        return tuple(sorted({*self.fields, *inner}))

    @property
    def bare_field(self) -> str | None:
        """The field, if this is no more than a field, a component or a statistic of one."""
        tree = self.tree
        while isinstance(tree, tuple) and tree[0] in (".", "mag", "over time"):
            tree = tree[2 if tree[0] == "over time" else 1]
        return tree[1] if isinstance(tree, tuple) and tree[0] == "field" else None

    def components(self, of_fields: Mapping[str, int]) -> int:
        """How many components the result has. Raises if the terms do not go together."""
        sizes: dict[str | Statistic, int] = {name: of_fields[name] for name in self.fields}
        for statistic in self.statistics:
            size = statistic.of.components(of_fields)
            sizes[statistic] = size if statistic.reduction == "mean" else 1
        return int(self.evaluate({key: np.ones((1, n)) for key, n in sizes.items()}).shape[1])

    def evaluate(self, fields: Values) -> Array:
        """In double precision, unless it is only a field."""
        match self.tree:
            case ("field", name) if fields[name].shape[1] != 2:
                return fields[name]
        with np.errstate(all="ignore"):
            return _evaluate(self.tree, fields)

    def with_fields_for(self, names: Mapping[Statistic, str]) -> "Expression":
        """With each statistic replaced by a field that holds its values."""

        def replaced(tree: Any) -> Any:
            if not isinstance(tree, tuple):
                return tree
            if tree[0] == "over time":
                return "field", names[Statistic(tree[1], Expression(tree[2]))]
            return tuple(map(replaced, tree))

        return Expression(replaced(self.tree))


def drawn(value: Array) -> Array:
    """The value, or its magnitude. NaN where that is not finite."""
    with np.errstate(all="ignore"):
        sizes = value if value.shape[1] == 1 else magnitude(value.astype(float, copy=False))
        scalars = sizes[:, 0].astype(np.float32)
    scalars[np.isinf(scalars)] = np.nan
    return scalars


def _terms(tree: Tree) -> list[Tree]:
    terms = [tree]
    for term in terms:
        if isinstance(term, tuple) and len(terms) <= _MAX_TERMS:
            terms.extend(part for part in term[1:] if not isinstance(part, str))
    return terms


def _leaves(tree: Tree) -> list[tuple[Any, ...]]:
    """The fields and the outermost statistics."""
    if not isinstance(tree, tuple):
        return []
    if tree[0] in ("field", "over time"):
        return [tree]
    return [leaf for part in tree[1:] for leaf in _leaves(part)]


def _translate(node: ast.expr, resolve: Callable[[str], Expression]) -> Tree:
    def apply(operation: str, *operands: ast.expr) -> Tree:
        return (operation, *(_translate(operand, resolve) for operand in operands))

    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return resolve(name).tree
        case ast.Attribute(value=value, attr=part) if any(part in c for c in _COMPONENTS.values()):
            return (".", _translate(value, resolve), part)
        case ast.BinOp(op=ast.BitXor()):
            raise ExpressionError("'^' is not a power here. Write ** instead.")
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op).__name__ in _OPERATORS
        ):
            return apply(type(op).__name__, left, right)
        case ast.UnaryOp(sign, operand) if type(sign).__name__ in _OPERATORS:
            return apply(type(sign).__name__, operand)
        case ast.Call(ast.Name(id="vector"), [x, y], []):
            return apply("vector", x, y, ast.Constant(0))
        case ast.Call(ast.Name(id=name), arguments, []):
            if name not in _FUNCTIONS:
                raise ExpressionError(f"unknown function '{name}'. {suggest(name, _FUNCTIONS)}")
            if len(arguments) != _FUNCTIONS[name][0]:
                raise ExpressionError(f"{name} takes {_FUNCTIONS[name][0]} argument(s).")
            return apply(name, *arguments)
    raise ExpressionError(
        f"'{ast.unparse(node)[:60]}' is not allowed. A formula holds fields, constants, numbers, "
        "+ - * / ** < >, components such as U.x, and functions such as sqrt and mag."
    )


def _evaluate(tree: Tree, fields: Values) -> Array:
    if not isinstance(tree, tuple):
        return np.full((1, 1), tree)
    operation, *operands = tree
    if operation == "field":
        value = np.asarray(fields[operands[0]], np.float64)
        return np.pad(value, ((0, 0), (0, 1))) if value.shape[1] == 2 else value  # a vector in 2D
    if operation == "over time":
        return np.asarray(fields[Statistic(operands[0], Expression(operands[1]))], np.float64)
    if operation == ".":
        value = _evaluate(operands[0], fields)
        names = _COMPONENTS.get(value.shape[1], ())
        if operands[1] not in names:
            fix = suggest(operands[1], names) if names else "It is a scalar."
            raise ExpressionError(f"there is no component '{operands[1]}'. {fix}")
        return value[:, [names.index(operands[1])]]
    values = [_evaluate(operand, fields) for operand in operands]
    sizes = sorted(value.shape[1] for value in values)
    if len({*sizes, 1}) > 2:
        raise ExpressionError("it mixes vectors and tensors. Take their components or mag().")
    if operation in ("Add", "Sub") and sizes[0] != sizes[1]:
        raise ExpressionError("it adds a scalar to a vector. Take a component (U.x) or mag(U).")
    if operation == "Mult" and sizes[0] > 1:
        raise ExpressionError("it multiplies two vectors. Write dot(a, b) or cross(a, b).")
    function = _OPERATORS.get(operation) or _FUNCTIONS[operation][1]
    return np.asarray(function(*values), np.float64)
