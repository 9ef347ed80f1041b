"""What each variable draws, with every name resolved against the case."""

import math
from dataclasses import dataclass

from vizdask.campaign.expressions import Expression, ExpressionError
from vizdask.campaign.load import CampaignFile
from vizdask.campaign.schema import Variable
from vizdask.cases.model import FieldInfo
from vizdask.errors import InputError, Place, suggest
from vizdask.render import palettes
from vizdask.runs.inputs import Inputs


@dataclass(frozen=True)
class Quantity:
    scalar: Expression
    streaks: Expression | None
    is_delta: bool
    label: str
    units: str
    palette: bytes
    range: tuple[float, float] | None

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(sorted({*self.scalar.fields, *(self.streaks.fields if self.streaks else ())}))


class Resolver:
    def __init__(self, source: CampaignFile, inputs: Inputs) -> None:
        self._source, self._inputs = source, inputs
        self._variables = source.campaign.variables
        self._fields = inputs.case.names(inputs.steps)
        self._known: dict[str, Expression] = {}
        self._open: list[str] = []
        for name in source.campaign.constants:
            if name in self._fields or name in self._variables:
                raise source.place("constants", name).error(
                    f"'{name}' is also a field or a variable. Rename the constant."
                )

    def quantity(self, name: str) -> Quantity:
        variable = self._variables[name]
        shown = variable.delta or variable.color or variable.lic or name
        key = "delta" if variable.delta else "color" if variable.color else "lic"
        place = self._source.place("variables", name, key)
        scalar = self.named(shown, place) if shown != name else self._own(name)
        streaks = self.named(variable.lic, place) if variable.lic else None
        if streaks and self._components(streaks, place) not in (3, None):
            raise place.error(f"'{variable.lic}' is not a vector, so it has no streaks. Name one.")
        if variable.delta:
            self._check_baseline(scalar, place)
        # A delta or a LIC is described by what it shows, unless it says otherwise.
        described = self._variables.get(shown, Variable())
        label = (described.label if shown != name else None) or (
            shown if self._components(scalar, place) in (1, None) else f"|{shown}|"
        )
        units = variable.units if variable.units is not None else described.units
        if units is None and scalar.bare_field and (info := self._info(scalar.bare_field, place)):
            units = info.units
        try:
            palette = palettes.palette(variable.cmap or palettes.DEFAULT)
        except ValueError as error:
            raise self._source.place("variables", name, "cmap").error(str(error)) from None
        label = variable.label or (f"Δ {label}" if variable.delta else label)
        is_delta = variable.delta is not None
        return Quantity(scalar, streaks, is_delta, label, units or "", palette, variable.range)

    def named(self, name: str, place: Place) -> Expression:
        """A variable's formula, or else a field."""
        variable = self._variables.get(name)
        if variable and not (variable.lic or variable.delta):
            return self._own(name)
        if name in self._fields:
            self._info(name, place)
            return Expression.of_field(name)
        if variable:
            raise place.error(f"'{name}' is a LIC or a delta. Name a field or a plain variable.")
        raise place.error(self._unknown(name, [*self._fields, *self._plain_variables()]))

    def _own(self, name: str) -> Expression:
        text = self._variables[name].expr
        place = self._source.place("variables", name, "expr")
        if text is None:
            if name not in self._fields:
                raise place.error(f"{self._unknown(name, self._fields)} Or give it an 'expr'.")
            self._info(name, place)
            return Expression.of_field(name)
        if name in self._open:
            raise place.error(f"'{name}' is defined by itself: {' → '.join([*self._open, name])}.")
        if name not in self._known:
            self._open.append(name)
            try:
                expression = Expression.parse(text, self._term)
                if not expression.fields:
                    raise ExpressionError("it uses no field, so there is nothing to draw.")
                self._components(expression, place)
            except ExpressionError as error:
                raise place.error(f"the formula of '{name}': {error}") from None
            self._known[self._open.pop()] = expression
        return self._known[name]

    def _term(self, name: str) -> Expression:
        """In a formula a field's name always means the field, so `p: {expr: 1.2 * p}` works."""
        constants = {"pi": math.pi, **self._source.campaign.constants}
        if name in self._fields:
            return Expression.of_field(name)
        if name in self._plain_variables():
            return self._own(name)
        if name in constants:
            return Expression(constants[name])
        known = [*self._fields, *self._plain_variables(), *self._source.campaign.constants]
        raise ExpressionError(f"unknown name '{name}'. {suggest(name, known)}")

    def _plain_variables(self) -> list[str]:
        return [name for name, variable in self._variables.items() if variable.expr]

    def _unknown(self, name: str, known: list[str] | set[str]) -> str:
        return f"{self._inputs.case.case.path} has no field '{name}'. {suggest(name, known)}"

    def _info(self, field: str, place: Place) -> FieldInfo | None:
        try:
            return self._inputs.case.info(field, self._inputs.steps)
        except InputError as error:
            raise place.error(str(error)) from None

    def _components(self, expression: Expression, place: Place) -> int | None:
        infos = {field: self._info(field, place) for field in expression.fields}
        known = {field: info.components for field, info in infos.items() if info}
        return expression.components(known) if len(known) == len(infos) else None

    def _check_baseline(self, scalar: Expression, place: Place) -> None:
        baseline = self._inputs.baseline
        if baseline is None:
            raise place.error("a delta needs a baseline. Add 'baseline: FOLDER' to the campaign.")
        steps = [step for step in self._inputs.partners if step] or baseline.steps
        for field in scalar.fields:
            if field not in (names := baseline.names(steps)):
                raise place.error(
                    f"the baseline {baseline.case.path} has no field '{field}'. "
                    + suggest(field, names)
                )
            ours, theirs = self._info(field, place), baseline.info(field, steps)
            if (
                ours
                and theirs
                and ours != theirs
                and ((ours.units and theirs.units) or ours.components != theirs.components)
            ):
                raise place.error(
                    f"'{field}' is not the same kind of field in both cases: {ours.components} "
                    f"component(s) in {ours.units}, against {theirs.components} in {theirs.units}."
                )
