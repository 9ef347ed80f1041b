"""What a formula's operators and functions compute.

A value is an array of shape (samples, components), so a scalar broadcasts over a vector.
"""

from collections.abc import Callable

import numpy as np

from vizdask._util.arrays import Array
from vizdask.fields.installed import apply_installed, is_installed

COMPONENTS = {
    3: ("x", "y", "z"),
    6: ("xx", "xy", "xz", "yy", "yz", "zz"),
    9: ("xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"),
}
_FULL, _UPPER = [0, 1, 2, 1, 3, 4, 2, 4, 5], [0, 1, 2, 4, 5, 8]


class ExpressionError(ValueError):
    pass


class UnknownNameError(ExpressionError):
    """It may be that of a field which the case does not have yet."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def magnitude(value: Array) -> Array:
    # A symmetric tensor stores each of its off-diagonal terms once.
    counts = np.array([1, 2, 2, 1, 2, 1] if value.shape[1] == 6 else [1] * value.shape[1], float)
    return np.sqrt(np.square(value) @ counts)[:, None]  # type: ignore[no-any-return]


def drawn(value: Array) -> Array:
    """The value, or its magnitude. NaN where that is not finite."""
    with np.errstate(all="ignore"):
        sizes = value if value.shape[1] == 1 else magnitude(value.astype(float, copy=False))
        scalars = sizes[:, 0].astype(np.float32)
    scalars[np.isinf(scalars)] = np.nan
    return scalars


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


def _of_gradient(name: str, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    def checked(gradient: Array) -> Array:
        if gradient.shape[1] != 9:
            raise ExpressionError(f"{name} takes a vector, such as U.")
        return function(gradient.reshape(-1, 3, 3)).reshape(len(gradient), -1)

    return checked


def _q_criterion(gradient: Array) -> Array:
    """½(‖Ω‖² − ‖S‖²)."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = gradient.transpose(1, 2, 0)
    return np.asarray(-0.5 * (xx * xx + yy * yy + zz * zz) - (xy * yx + xz * zx + yz * zy))


def _strain_rate(gradient: Array) -> Array:
    return magnitude((gradient + gradient.swapaxes(1, 2)).reshape(-1, 9)) / np.sqrt(2)  # type: ignore[no-any-return]


def _lambda2(gradient: Array) -> Array:
    """The middle root of the characteristic cubic: `eigvalsh` is slow, and fails on NaN."""
    square = np.einsum("nij,njk->ikn", gradient, gradient)
    m = (square + square.swapaxes(0, 1)) / 2  # S² + Ω²
    mean = np.trace(m) / 3
    m[range(3), range(3)] -= mean
    spread = np.sqrt(np.einsum("ijn,ijn->n", m, m) / 6)
    m /= np.where(spread > 0, spread, 1)
    half_determinant = (m[0] * np.cross(m[1], m[2], axis=0)).sum(axis=0) / 2
    return mean - 2 * spread * np.sin(np.arcsin(half_determinant.clip(-1, 1)) / 3)  # type: ignore[no-any-return]


def turn(numbers: Array, value: Array) -> Array:
    """A vector or a tensor, by the matrix of these nine numbers."""
    matrix = numbers.reshape(3, 3)
    if value.shape[1] == 3:
        return value @ matrix.T
    turned = (value[:, _FULL] if value.shape[1] == 6 else value) @ np.kron(matrix, matrix).T
    return turned[:, _UPPER] if value.shape[1] == 6 else turned


def turn_derivatives(numbers: Array, gradient: Array) -> Array:
    return gradient @ np.kron(numbers.reshape(3, 3), np.eye(gradient.shape[1] // 3)).T  # type: ignore[no-any-return]


def _column(gradient: Array, number: Array) -> Array:
    """The gradient of one component, from that of its vector."""
    if gradient.shape[1] != 9:
        raise ExpressionError("only a vector has the components x, y and z.")
    return gradient[:, int(number[0, 0]) :: 3]


# By name, with the number of their arguments.
FUNCTIONS: dict[str, tuple[int, Callable[..., Array]]] = {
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
# Users write these of a vector, and they are given its gradient.
OF_GRADIENTS = {
    name: _of_gradient(name, function)
    for name, function in {
        "div": lambda g: np.einsum("nii->n", g),
        "curl": lambda g: g[:, [1, 2, 0], [2, 0, 1]] - g[:, [2, 0, 1], [1, 2, 0]],
        "qcriterion": _q_criterion,
        "lambda2": _lambda2,
        "strainrate": _strain_rate,
    }.items()
}
OPERATORS: dict[str, Callable[..., Array]] = {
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
_INTERNAL: dict[str, Callable[..., Array]] = {
    "numbers": lambda *parts: np.hstack(parts),
    "column": _column,
    "turn": turn,
    "turn derivatives": turn_derivatives,
}


def apply(operation: str, values: list[Array]) -> Array:
    if is_installed(operation):
        return apply_installed(operation, values)
    sizes = sorted(value.shape[1] for value in values)
    if len({*sizes, 1}) > 2 and operation not in _INTERNAL:
        raise ExpressionError("it mixes vectors and tensors. Take their components or mag().")
    if operation in ("Add", "Sub") and sizes[0] != sizes[1]:
        raise ExpressionError("it adds a scalar to a vector. Take a component (U.x) or mag(U).")
    if operation == "Mult" and sizes[0] > 1:
        raise ExpressionError("it multiplies two vectors. Write dot(a, b) or cross(a, b).")
    function = (OPERATORS | OF_GRADIENTS | _INTERNAL).get(operation) or FUNCTIONS[operation][1]
    return np.asarray(function(*values), np.float64)
