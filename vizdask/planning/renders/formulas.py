"""All that a variable evaluates on a view: its colours, its streaks, its sizes and `only`."""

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
    sizes: OnCopies = ()  # of particles, tubes or arrows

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
