import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vizdask.fields import functions
from vizdask.fields.formula import Expression
from vizdask.fields.functions import ExpressionError

RANDOM = np.random.default_rng(1)
FIELDS = {name: RANDOM.uniform(1, 2, (20, n)) for name, n in {"p": 1, "U": 3, "R": 6}.items()}
p, U, R = FIELDS["p"][:, 0], FIELDS["U"], FIELDS["R"]


def drawn(text):
    def resolve(name):
        if name not in FIELDS:
            raise ExpressionError("unknown")
        return Expression.of_field(name)

    return functions.drawn(Expression.parse(text, resolve).evaluate(FIELDS))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p / (0.5 * 3**2)", p / 4.5),
        ("-p**2", -(p**2)),
        ("U", np.linalg.norm(U, axis=1)),
        ("(U * p).y", U[:, 1] * p),
        ("p + dot(U, U) / 2", p + (U**2).sum(axis=1) / 2),
        ("cross(U, vector(0, 0, 1)).x", U[:, 1]),
        ("where(p > 1.5, U.z, 0)", np.where(p > 1.5, U[:, 2], 0)),
        ("R.yz", R[:, 4]),
        ("R", np.linalg.norm(R[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]], axis=1)),
        ("p / 0 + 9**9**9", np.full(20, np.nan)),
    ],
)
def test_formulas_agree_with_numpy(text, expected):
    np.testing.assert_allclose(drawn(text), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os').getcwd()", "p.__class__", "open('x')", "lambda: 1", "[p for p in U]"),
        *("'text'", "U[0]", "p if p else p", "(q := 1)", "p ^ 2", "p +", "0,5 * p", "sqrt(p, p)"),
        *("p + U", "U * U", "p.x", "U.xx", "dot(p, U)", "U * R", "-" * 1500 + "p", "p+" * 2000),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_unsafe_or_meaningless_is_refused(text):
    with pytest.raises(ExpressionError):
        drawn(text)


@given(st.lists(st.sampled_from([*"pUR12.()+-*/,<' \0", "**", ".x", "mag(", "min("]), max_size=9))
def test_any_text_is_a_formula_or_a_clear_error(parts):
    with contextlib.suppress(ExpressionError):
        assert drawn("".join(parts)).shape in ((1,), (20,))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("X-Momentum/Density", ("Density", "X-Momentum")),
        ("Velocity Magnitude**2 + Velocity.x", ("Velocity", "Velocity Magnitude")),
        ("lambda * µ", ("lambda", "µ")),
        ("`a-b` * (a - b)", ("a", "a-b", "b")),
        ('"2nd moment" + a', ("2nd moment", "a")),
    ],
)
def test_names_are_found_whatever_signs_they_hold(text, fields):
    assert Expression.parse(text, Expression.of_field, fields).fields == fields


def test_a_name_that_is_also_a_formula_is_not_guessed():
    with pytest.raises(ExpressionError, match="Write `a-b` for the name"):
        Expression.parse("2 * a-b", Expression.of_field, ["a", "b", "a-b"])


def test_a_vector_in_two_dimensions_has_no_z():
    flat = Expression.parse("cross(U, vector(1, 0))", Expression.of_field).evaluate({"U": U[:, :2]})
    np.testing.assert_array_equal(flat, np.column_stack([0 * p, 0 * p, -U[:, 1]]))
