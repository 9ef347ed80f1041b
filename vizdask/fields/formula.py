"""Formulas over fields. They are walked as syntax trees against an allow-list, never `eval`ed."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.variable import Reduction
from vizdask.errors import suggest
from vizdask.fields import functions
from vizdask.fields.derived import Tree, differentiated, gradient_name, leaves
from vizdask.fields.functions import (
    COMPONENTS,
    FUNCTIONS,
    OF_GRADIENTS,
    OPERATORS,
    ExpressionError,
    UnknownNameError,
)
from vizdask.fields.installed import installed_names, installed_operation, is_installed
from vizdask.fields.names import AmbiguousNameError, hide_names

MAX_LENGTH = 2000
NORMAL = "normal:"  # the key of the shape's normals among a formula's values

_ROWS_AT_ONCE = 8192  # whose intermediate results stay in the processor's cache
_MAX_TERMS = 5000  # with other variables' formulas written out
_MOST_DERIVATIVES = 2
_ABOVE_ZERO = 1e-30  # even in single precision

Values = Mapping["str | Statistic", Array]  # by field or statistic

_MEANT = {"vorticity": "curl", "rot": "curl", "Q": "qcriterion", "norm": "mag"}
ARGUMENT_COUNTS = dict.fromkeys(["grad", *OF_GRADIENTS], 1)  # of each built-in function
ARGUMENT_COUNTS |= {name: count for name, (count, _) in FUNCTIONS.items()}


@dataclass(frozen=True)
class Statistic:
    """A mean keeps the components. The other reductions take the magnitude."""

    reduction: Reduction
    of: "Expression"
    start: float | None = None
    end: float | None = None

    @property
    def span(self) -> tuple[float | None, float | None]:
        return self.start, self.end

    @classmethod
    def of_term(cls, term: tuple[Any, ...]) -> "Statistic":
        _, reduction, tree, *span = term
        return cls(reduction, Expression(tree), *span)


@dataclass(frozen=True)
class Expression:
    tree: Tree

    def over_time(
        self, reduction: Reduction, start: float | None = None, end: float | None = None
    ) -> "Expression":
        span = () if start is None and end is None else (start, end)  # keys are made of the tree
        return Expression(("over time", reduction, self.tree, *span))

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
        return tuple(sorted({term[1] for term in leaves(self.tree) if term[0] == "field"}))

    @property
    def statistics(self) -> tuple[Statistic, ...]:
        """Not those inside other statistics."""
        terms = dict.fromkeys(term for term in leaves(self.tree) if term[0] == "over time")
        return tuple(map(Statistic.of_term, terms))

    @property
    def all_fields(self) -> tuple[str, ...]:
        inner = (field for statistic in self.statistics for field in statistic.of.all_fields)
        return tuple(sorted({*self.fields, *inner}))

    def uses(self, leaf: str) -> bool:
        """Whether it has "time" or "normal", also inside a statistic."""
        return (leaf,) in _terms(self.tree)

    @property
    def calls_a_plugin(self) -> bool:
        return any(isinstance(term, tuple) and is_installed(term[0]) for term in _terms(self.tree))

    def conditions(self) -> list["Expression"]:
        """Of a comparison, or of several in a row: values that are all above 0 where it holds."""
        match self.tree:
            case ("Gt", more, less) | ("Lt", less, more):
                return [Expression(("Sub", more, less))]
            case ("GtE", more, less) | ("LtE", less, more):
                return [Expression(("Add", ("Sub", more, less), _ABOVE_ZERO))]
            case ("Mult", test, ("Add", 1.0, ("Mult", 0.0, _)) as unit):
                # A formula of `normal` alone has been given a field, which each part needs too.
                return [Expression(("Mult", c.tree, unit)) for c in Expression(test).conditions()]
            case ("Mult", one, other):
                return Expression(one).conditions() + Expression(other).conditions()
        raise ExpressionError("it is not a comparison. Write one such as alpha.water > 0.5.")

    @property
    def bare_field(self) -> str | None:
        """The field, if this is no more than a field, a component or a statistic of one."""
        tree = self.tree
        while isinstance(tree, tuple) and tree[0] in (".", "mag", "over time"):
            tree = tree[2 if tree[0] == "over time" else 1]
        return tree[1] if isinstance(tree, tuple) and tree[0] == "field" else None

    def components(self, of_fields: Mapping[str, int]) -> int:
        """How many components the result has. Raises if the terms do not go together."""
        sizes = self.input_sizes(of_fields)
        return int(self.evaluate({key: np.ones((1, n)) for key, n in sizes.items()}).shape[1])

    def input_sizes(self, of_fields: Mapping[str, int]) -> dict["str | Statistic", int]:
        """The components of each value that `evaluate` takes."""
        sizes: dict[str | Statistic, int] = {name: of_fields[name] for name in self.fields}
        sizes[NORMAL] = 3
        for statistic in self.statistics:
            size = statistic.of.components(of_fields)
            sizes[statistic] = size if statistic.reduction == "mean" else 1
        return sizes

    def evaluate(self, fields: Values, time: float = 0.0) -> Array:
        """In double precision, unless it is only a field."""
        match self.tree:
            case ("field", name) if fields[name].shape[1] != 2:
                return fields[name]
        count = max(map(len, fields.values()), default=0)
        with np.errstate(all="ignore"):
            if count <= _ROWS_AT_ONCE:
                return _evaluate(self.tree, fields, time)
            for start in range(0, count, _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                some = {term: v[rows] if len(v) > 1 else v for term, v in fields.items()}
                block = _evaluate(self.tree, some, time)
                if not start:
                    found = np.empty((count, block.shape[1]))
                found[rows] = block
        return found

    def with_fields_for(self, names: Mapping[Statistic, str]) -> "Expression":
        """With each statistic replaced by a field that holds its values."""

        def replaced(tree: Any) -> Any:
            if not isinstance(tree, tuple):
                return tree
            if tree[0] == "over time":
                return "field", names[Statistic.of_term(tree)]
            return tuple(map(replaced, tree))

        return Expression(replaced(self.tree))


def _terms(tree: Tree) -> list[Tree]:
    terms = [tree]
    for term in terms:
        if isinstance(term, tuple) and len(terms) <= _MAX_TERMS:
            terms.extend(part for part in term[1:] if not isinstance(part, str))
    return terms


def _gradient(tree: Any) -> Tree:
    """Taken inside components and means, so that those share one gradient."""
    expression = Expression(tree)
    if not expression.all_fields or expression.uses("normal"):
        raise ExpressionError("a gradient needs a field in the cells, and no 'normal'.")
    match tree:
        case (".", inner, "x" | "y" | "z" as axis):
            return "column", _gradient(inner), float("xyz".index(axis))
        case ("over time", "mean", inner, *span):
            return "over time", "mean", _gradient(inner), *span
        case _ if not expression.statistics:
            if _derivatives(tree) >= _MOST_DERIVATIVES:
                raise ExpressionError(f"it has more than {_MOST_DERIVATIVES} derivatives in a row.")
            return "field", gradient_name(tree)
        case ("Add" | "Sub" | "USub" as sign, *parts) if all(map(leaves, parts)):
            return (sign, *map(_gradient, parts))
        case ("Mult" | "Div" as sign, inner, factor) if not leaves(factor):
            return sign, _gradient(inner), factor
        case ("Mult", factor, inner) if not leaves(factor):
            return "Mult", factor, _gradient(inner)
    raise ExpressionError(
        "the only statistics that have a gradient are means, their sums and their multiples. "
        "Take the gradient first, or use a field that the solver has averaged."
    )


def _derivatives(tree: Tree) -> int:
    inner = filter(None, map(differentiated, Expression(tree).fields))
    return max((1 + _derivatives(each) for each in inner), default=0)


def _translate(node: ast.expr, resolve: Callable[[str], Expression]) -> Tree:
    def apply(operation: str, *operands: ast.expr) -> Tree:
        return (operation, *(_translate(operand, resolve) for operand in operands))

    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return resolve(name).tree
        case ast.Attribute(value=value, attr=part) if any(part in c for c in COMPONENTS.values()):
            return (".", _translate(value, resolve), part)
        case ast.BinOp(op=ast.BitXor()):
            raise ExpressionError("'^' is not a power here. Write ** instead.")
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op).__name__ in OPERATORS
        ):
            return apply(type(op).__name__, left, right)
        case ast.UnaryOp(sign, operand) if type(sign).__name__ in OPERATORS:
            return apply(type(sign).__name__, operand)
        case ast.Call(ast.Name(id="vector"), [x, y], []):
            return apply("vector", x, y, ast.Constant(0))
        case ast.Compare(left, [op, *ops], [middle, *rest]) if ops:
            return apply("Mult", ast.Compare(left, [op], [middle]), ast.Compare(middle, ops, rest))
        case ast.BoolOp(ast.And(), [one, other, *rest]):
            return apply("Mult", one, ast.BoolOp(ast.And(), [other, *rest]) if rest else other)
        case ast.Call(ast.Name(id=name), arguments, []):
            if (count := ARGUMENT_COUNTS.get(name)) is None:
                if operation := installed_operation(name, len(arguments)):
                    return apply(operation, *arguments)
                known = suggest(_MEANT.get(name, name), [*ARGUMENT_COUNTS, *installed_names()])
                raise UnknownNameError(name, f"unknown function '{name}'. {known}")
            if len(arguments) != count:
                raise ExpressionError(f"{name} takes {count} argument(s).")
            if name in FUNCTIONS:
                return apply(name, *arguments)
            gradient = _gradient(_translate(arguments[0], resolve))
            return gradient if name == "grad" else (name, gradient)
    raise ExpressionError(
        f"'{ast.unparse(node)[:60]}' is not allowed. A formula holds fields, constants, numbers, "
        "+ - * / ** < >, components such as U.x, and functions such as sqrt and mag."
    )


def _evaluate(tree: Tree, fields: Values, time: float) -> Array:
    if not isinstance(tree, tuple) or tree == ("time",):
        return np.full((1, 1), time if isinstance(tree, tuple) else tree)
    operation, *operands = tree
    if operation in ("field", "normal"):
        value = np.asarray(fields[operands[0] if operands else NORMAL], np.float64)
        return np.pad(value, ((0, 0), (0, 1))) if value.shape[1] == 2 else value  # a vector in 2D
    if operation == "over time":
        return np.asarray(fields[Statistic.of_term(tree)], np.float64)
    if operation == ".":
        value = _evaluate(operands[0], fields, time)
        names = COMPONENTS.get(value.shape[1], ())
        if operands[1] not in names:
            fix = suggest(operands[1], names) if names else "It is a scalar."
            raise ExpressionError(f"there is no component '{operands[1]}'. {fix}")
        return value[:, [names.index(operands[1])]]
    return functions.apply(operation, [_evaluate(operand, fields, time) for operand in operands])
