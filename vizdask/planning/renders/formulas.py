"""All that a variable evaluates on a view: its colours, its streaks and the view's `only`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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

    @classmethod
    def of(
        cls,
        quantity: Quantity,
        conditions: Sequence[Expression],
        copies: Sequence[Transform],
        case: SourceIndex,
    ) -> "Formulas":
        def on_copies(expression: Expression) -> OnCopies:
            return tuple(on_copy(expression, copy, case.components) for copy in copies)

        streaks = on_copies(quantity.streaks) if quantity.streaks else ()
        return cls(on_copies(quantity.scalar), streaks, tuple(map(on_copies, conditions)))

    @cached_property
    def _expressions(self) -> list[Expression]:
        every = (self.scalar, self.streaks, *self.conditions)
        return list(dict.fromkeys(expression for each in every for expression in each))

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """Those that it takes at each step."""
        return tuple(sorted({field for each in self._expressions for field in each.fields}))

    @cached_property
    def statistics(self) -> tuple[Statistic, ...]:
        return tuple(dict.fromkeys(s for each in self._expressions for s in each.statistics))

    def with_fields_for(self, names: Mapping[Statistic, str]) -> "Formulas":
        def replaced(expressions: OnCopies) -> OnCopies:
            return tuple(expression.with_fields_for(names) for expression in expressions)

        conditions = tuple(map(replaced, self.conditions))
        return Formulas(replaced(self.scalar), replaced(self.streaks), conditions)
