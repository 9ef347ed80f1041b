"""All that a variable evaluates on a view: its colours, its streaks, its sizes and `only`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vizdask.fields.formula import Expression, Statistic
from vizdask.fields.symmetry import on_copy
from vizdask.mesh.transforms import Transform
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.renders.quantities import Quantity

OnCopies = tuple[Expression, ...]  # one for each copy of the model


@dataclass(frozen=True)
class Formulas:
    scalar: OnCopies
    streaks: OnCopies  # none without LIC
    conditions: tuple[OnCopies, ...]
    sizes: OnCopies = ()  # of particles, tubes or arrows
    baseline: "Formulas | None" = None  # if its own constants make them differ

    @classmethod
    def of(
        cls,
        quantity: Quantity | None,
        conditions: Sequence[Expression],
        sizes: Expression | None,
        copies: Sequence[Transform],
        case: SourceIndex,
    ) -> "Formulas":
        """A plain colour has no quantity."""

        def on_copies(expression: Expression | None) -> OnCopies:
            return tuple(on_copy(expression, c, case.components) for c in copies if expression)

        scalar, streaks = (quantity.scalar, quantity.streaks) if quantity else (None, None)
        cuts = tuple(map(on_copies, conditions))
        return cls(on_copies(scalar), on_copies(streaks), cuts, on_copies(sizes))

    @classmethod
    def of_sides(cls, sides: Sequence["Formulas"]) -> "Formulas":
        """From the case's, and then any baseline's."""
        return sides[0] if sides[-1] == sides[0] else replace(sides[0], baseline=sides[-1])

    def of_side(self, side: int) -> "Formulas":
        """Side 1 is the baseline. All else that this class tells is of the case's side."""
        if not self.baseline:
            return self
        return self.baseline if side else replace(self, baseline=None)

    @property
    def shown(self) -> tuple[OnCopies, OnCopies, tuple[OnCopies, ...], OnCopies]:
        """As a `Series` takes them."""
        return self.scalar, self.streaks, self.conditions, self.sizes

    @cached_property
    def expressions(self) -> list[Expression]:
        every = (self.scalar, self.streaks, self.sizes, *self.conditions)
        return list(dict.fromkeys(expression for each in every for expression in each))

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """Those that it takes at each step."""
        return tuple(sorted({field for each in self.expressions for field in each.fields}))

    @cached_property
    def statistics(self) -> tuple[Statistic, ...]:
        return tuple(dict.fromkeys(s for each in self.expressions for s in each.statistics))

    def with_fields_for(self, names: Mapping[Statistic, str]) -> "Formulas":
        def replaced(expressions: OnCopies) -> OnCopies:
            return tuple(expression.with_fields_for(names) for expression in expressions)

        conditions = tuple(map(replaced, self.conditions))
        return Formulas(
            replaced(self.scalar), replaced(self.streaks), conditions, replaced(self.sizes)
        )
