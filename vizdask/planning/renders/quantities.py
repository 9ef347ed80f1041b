"""What each variable draws, with every name resolved against the case."""

import math
import re
from dataclasses import dataclass

from vizdask._util.caching import cached_method
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.variable import Variable
from vizdask.errors import InputError, Place, PluginError, suggest
from vizdask.fields.derived import (
    POSITIONS,
    differentiated,
    is_derived,
    leaves,
    solver_fields,
    with_inputs,
)
from vizdask.fields.evaluation import location_of
from vizdask.fields.formula import Expression
from vizdask.fields.functions import ExpressionError, UnknownNameError
from vizdask.fields.positions import with_positions
from vizdask.planning.cases.constants import lacking, names_of_constants
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.renders.legends import Legend, legends_of
from vizdask.sources import clouds
from vizdask.sources.clouds import cloud_of
from vizdask.sources.model import FieldInfo
from vizdask.tasks.drawing.specs import Mode

_WORDS = {
    "mean": "mean",
    "rms": "RMS",
    "std": "RMS fluctuation",
    "min": "minimum",
    "max": "maximum",
}


@dataclass(frozen=True)
class Quantity:
    scalar: Expression
    streaks: Expression | None
    mode: Mode
    units: str
    legends: tuple[Legend, ...]

    @property
    def expressions(self) -> list[Expression]:
        return [self.scalar, *([self.streaks] if self.streaks else [])]

    @property
    def is_pointwise(self) -> bool:
        """Whether it needs nothing but the solver's fields."""
        return not any(
            each.uses("time") or each.uses("normal") or any(map(is_derived, each.all_fields))
            for each in self.expressions
        )

    @property
    def is_plain(self) -> bool:
        return self.mode == "plain" and not self.streaks and not self.scalar.statistics

    @property
    def label(self) -> str:
        return self.legends[0].label

    @property
    def palette(self) -> bytes:
        return self.legends[0].colouring.palette

    @property
    def log(self) -> bool:
        return self.legends[0].colouring.log

    @property
    def range(self) -> tuple[float, float] | None:
        return self.legends[0].range.fixed


class Resolver:
    def __init__(
        self, source: CampaignFile, inputs: Inputs, cloud: str = "", is_baseline: bool = False
    ) -> None:
        """With a cloud, names are those of its fields, and not of the mesh's."""
        self._source, self._inputs, self._cloud = source, inputs, cloud
        self.constants = inputs.baseline_constants if is_baseline else inputs.constants
        self._case_name = None if is_baseline else inputs.name
        self._variables = source.campaign.variables
        owners = ((field, *cloud_of(field)) for field in inputs.case.names(inputs.steps))
        self._fields = {name: field for field, owner, name in owners if owner == cloud}
        self._known: dict[str, Expression] = {}
        self._open: list[str] = []
        for name in self.constants:
            if (name in self._fields and not cloud) or name in self._variables:
                own = ("baseline",) if is_baseline else ("cases", inputs.name)
                holder = () if name in source.campaign.constants else own
                raise source.place(*holder, "constants", name).error(
                    f"'{name}' is also a field or a variable. Rename the constant."
                )

    @cached_method
    def of_side(self, side: int) -> "Resolver":
        """Side 1 is the baseline, whose formulas take its own constants."""
        if not side or self._inputs.baseline_constants == self.constants:
            return self
        return Resolver(self._source, self._inputs, self._cloud, is_baseline=True)

    def conditions(self, text: str, place: Place) -> list[Expression]:
        """Of a view's `only`."""
        try:
            found = list(map(self._placed, self._formula("only", text, place).conditions()))
            if any(self._components(each, place) not in (1, None) for each in found):
                raise ExpressionError("it compares a vector. Take a component or mag().")
        except ExpressionError as error:
            raise place.error(f"only: {error}") from None
        return found

    def scalar(self, key: str, text: str, place: Place) -> Expression:
        """Of a formula that a view's key holds."""
        found = self._placed(self._formula(key, text, place, may_be_uniform=True))
        if self._components(found, place) not in (1, None):
            raise place.error(f"{key}: it is a vector. Take a component or mag().")
        return found

    def vector(self, name: str, place: Place) -> Expression:
        if self._components(found := self.named(name, place), place) not in (3, None):
            raise place.error(f"'{name}' is not a vector, so it has no direction. Name one.")
        return found

    def has_field(self, name: str) -> bool:
        return name in self._fields

    def unknown_colour(self, name: str, place: Place) -> InputError:
        known = suggest(name, [*self._variables, *self._fields])
        cause = (
            f"'{name}' is no variable, no field and no colour such as white or \"#888\". {known}"
        )
        return place.not_yet(cause, self._is_overdue(name))

    def kept(self, number: int) -> list[str]:
        """The fields that an entry of `keep` asks for."""
        name = (self._source.campaign.keep or ())[number]
        if name in self._variables:
            expressions = self.quantity(name).expressions
        else:
            expressions = [self.named(name, self._source.place("keep", number))]
        fields = {field for expression in expressions for field in expression.all_fields}
        return sorted({*fields, *solver_fields(fields)})

    @cached_method
    def quantity(self, name: str) -> Quantity:
        """Of a variable, or of a field that a layer names as its colour."""
        variable = self._variables.get(name, Variable())
        key = "delta" if variable.delta else "compare" if variable.compare else "lic"
        place = self._source.place("variables", name, key)
        # A comparison may be of a LIC, and then shows its streaks in both cases.
        inner = self._variables.get(variable.compare or "", Variable())
        drawn = variable.compare if variable.compare and inner.lic else name
        lic, shown = self._variables.get(drawn, variable).lic, self._shown(drawn)
        scalar = self.named(shown, place if not variable.color else self._place(name, "color"))
        streaks = self.named(lic, place) if lic else None
        if streaks and self._components(streaks, place) not in (3, None):
            raise place.error(f"'{lic}' is not a vector, so it has no streaks. Name one.")
        label, units = self._described(shown, scalar, place)
        for describing in dict.fromkeys([drawn, name]):
            other = self._variables.get(describing, variable)
            label = other.label or (f"Δ {label}" if other.delta else label)
            units = units if other.units is None else other.units
        mode: Mode = "delta" if variable.delta else "compare" if variable.compare else "plain"
        quantity = Quantity(scalar, streaks, mode, units, legends_of(self._source, name, label))
        for expression in quantity.expressions if mode != "plain" else ():
            self.check_baseline(expression, place)
        return quantity

    def named(self, name: str, place: Place) -> Expression:
        """A variable's formula or statistic, or else a field."""
        variable = self._variables.get(name)
        if variable and variable.is_a_value:
            return self._placed(self._own(name))
        if name in self._fields:
            self._info(self._fields[name], place)
            return Expression.of_field(self._fields[name])
        if variable:
            raise place.error(
                f"'{name}' is a LIC, a delta or a comparison. Name a field or a plain variable."
            )
        unknown = self._unknown(name, [*self._fields, *self._derived_variables()])
        raise place.not_yet(unknown, self._is_overdue(name))

    def _shown(self, name: str) -> str:
        """The field or variable that gives a variable its colours."""
        variable = self._variables.get(name, Variable())
        return variable.delta or variable.compare or variable.color or variable.lic or name

    def _described(self, name: str, value: Expression, place: Place) -> tuple[str, str]:
        """The label and units of a field or a plain variable."""
        variable = self._variables.get(name, Variable())
        variable = variable if variable.is_a_value else Variable()
        label, units = variable.field or name, ""
        if self._components(value, place) not in (1, None):
            label = f"|{label}|"
        if (
            value.bare_field
            and not is_derived(value.bare_field)
            and (info := self._info(value.bare_field, place))
        ):
            units = info.units
        if variable.reduction:
            reduction, of = variable.reduction
            if of != name:
                label, units = self._described(of, value.statistics[0].of, place)
            label = f"{label}, {_WORDS[reduction]}"
        return variable.label or label, units if variable.units is None else variable.units

    def _own(self, name: str) -> Expression:
        variable = self._variables[name]
        place = self._place(name, variable.reduction[0] if variable.reduction else "expr")
        if name in self._open:
            raise place.error(f"'{name}' is defined by itself: {' → '.join([*self._open, name])}.")
        if name not in self._known:
            self._open.append(name)
            try:
                self._known[name] = self._definition(name, place)
            finally:  # planning may go on without it
                self._open.pop()
        return self._known[name]

    def _definition(self, name: str, place: Place) -> Expression:
        variable = self._variables[name]
        if variable.expr is not None:
            return self._formula(name, variable.expr, place)
        if variable.reduction:
            reduction, of = variable.reduction
            operand = self._field(of, place) if of == name else self.named(of, place)
            if not operand.fields:
                raise place.error(f"'{of}' does not change with time. Name something that does.")
            return operand.over_time(reduction, variable.start, variable.end)
        if variable.field is not None:
            return self._field(variable.field, self._place(name, "field"))
        return self._field(name, place, " Or give it an 'expr'.")

    def _field(self, name: str, place: Place, advice: str = "") -> Expression:
        if name not in self._fields:
            advice *= not self._is_component(name)
            raise place.not_yet(
                self._unknown(name, list(self._fields)) + advice, self._is_overdue(name)
            )
        self._info(self._fields[name], place)
        return Expression.of_field(self._fields[name])

    def _formula(
        self, name: str, text: str, place: Place, may_be_uniform: bool = False
    ) -> Expression:
        known = {*self._fields, *self._derived_variables(), *names_of_constants(self._source)}
        try:
            expression = Expression.parse(text, self._term, known)
            if not expression.all_fields and (may_be_uniform or expression.uses("normal")):
                # Frames follow fields, so it is given one that changes nothing.
                nothing = ("Mult", 0.0, self._coordinate("x").tree)
                expression = Expression(("Mult", expression.tree, ("Add", 1.0, nothing)))
            if not expression.all_fields:
                raise ExpressionError("it uses no field, so there is nothing to draw.")
            if not expression.fields and ("time",) in leaves(expression.tree):
                raise ExpressionError("it has 't', but nothing else that changes with the step.")
            self._check_gradients(self._placed(expression), self._inputs.case, place)
            self._components(expression, place)
        except UnknownNameError as error:
            cause = f"the formula of '{name}': {error}"
            raise place.not_yet(cause, self._is_overdue(error.name)) from None
        except (ExpressionError, PluginError) as error:
            raise place.error(f"the formula of '{name}': {error}") from None
        return expression

    def _placed(self, expression: Expression) -> Expression:
        return with_positions(expression, self._inputs.case.association)

    def _check_gradients(self, expression: Expression, case: SourceIndex, place: Place) -> None:
        trees = map(differentiated, with_inputs(expression.all_fields))
        for inner in map(Expression, filter(None, trees)):
            if self._cloud:
                raise ExpressionError("particles have no gradients. Use the cloud's own fields.")
            if self._components(inner, place) not in (1, 3, None):
                raise ExpressionError("a gradient takes a scalar or a vector. Take a component.")
            if location_of(inner, {f: case.association(f) for f in inner.fields}) == "shape":
                raise ExpressionError(
                    "a gradient cannot mix cell and point fields. Take one of each."
                )
            for field in solver_fields(inner.fields):
                if case.is_only_on_walls(field):
                    raise ExpressionError(
                        f"'{field}' has values only on walls, so it has no gradient. "
                        "Use a field of the cells."
                    )

    def _place(self, name: str, key: str) -> Place:
        return self._source.place("variables", name, key)

    def _term(self, name: str) -> Expression:
        """In a formula a field's name means the field, so `p: {expr: 1.2 * p}` works.

        A cloud's fields give way to coordinates and constants: a spray has a `y` and a `rho`.
        """
        constants = {"pi": math.pi, **self.constants}
        if name in self._fields and not (self._cloud and name in (*"xyz", *constants)):
            return Expression.of_field(self._fields[name])
        if name in self._derived_variables():
            return self._own(name)
        if name in constants:
            return Expression(constants[name])
        if name in names_of_constants(self._source):
            raise ExpressionError(lacking(self._source, name, self._case_name))
        if name in ("x", "y", "z"):
            return self._coordinate(name)
        if name in ("t", "normal"):
            return Expression(("time" if name == "t" else name,))
        known = [*self._fields, *self._derived_variables(), *self.constants]
        raise UnknownNameError(name, f"unknown name '{name}'. {suggest(name, known)}")

    def _coordinate(self, axis: str) -> Expression:
        own = self._fields.get(clouds.POSITIONS) if self._cloud else None
        return Expression((".", ("field", own or POSITIONS["cell"]), axis))

    def _is_overdue(self, field: str) -> bool:
        """Solvers write most fields from their first step on, but begin to average later."""
        return self._inputs.case.is_solved and "mean" not in field.lower()

    def _derived_variables(self) -> list[str]:
        return [name for name, v in self._variables.items() if v.expr or v.field or v.reduction]

    def _unknown(self, name: str, known: list[str]) -> str:
        case = self._inputs.case
        lacks = "has no" if case.source else "is gone, and its extracts have no"
        owner = f"the cloud '{self._cloud}' of " * bool(self._cloud)
        hint = suggest(name, known)
        if self._is_component(name):
            own = re.sub(r"\W", "", name)
            hint = f"A component needs a variable, such as '{own}: {{expr: {name}}}'."
        return f"{owner}{case.path} {lacks} field '{name}'. {hint}"

    def _is_component(self, name: str) -> bool:
        whole, _, part = name.rpartition(".")
        is_known = whole in self._fields or whole in self._derived_variables()
        return is_known and bool(re.fullmatch("[xyz]{1,2}", part))

    def _info(self, field: str, place: Place) -> FieldInfo | None:
        try:
            return self._inputs.case.info(field, self._inputs.steps)
        except InputError as error:
            raise place.error(str(error)) from None

    def _components(self, expression: Expression, place: Place) -> int | None:
        infos = {field: self._info(field, place) for field in expression.all_fields}
        known = {field: info.components for field, info in infos.items() if info}
        return expression.components(known) if len(known) == len(infos) else None

    def check_baseline(self, scalar: Expression, place: Place) -> None:
        baseline = self._inputs.baseline
        if baseline is None:
            raise place.error("this needs a baseline. Add 'baseline: FOLDER' to the campaign.")
        steps = [*filter(None, self._inputs.partners), *self._inputs.window] or baseline.steps
        for field in solver_fields(scalar.all_fields):
            if field not in (names := baseline.names(steps)):
                raise place.not_yet(
                    f"the baseline {baseline.path} has no field '{field}'. {suggest(field, names)}",
                    baseline.is_solved,
                )
            ours, theirs = self._info(field, place), baseline.info(field, steps)
            if (
                ours
                and theirs
                and (ours.components, ours.units) != (theirs.components, theirs.units)
                and ((ours.units and theirs.units) or ours.components != theirs.components)
            ):
                raise place.error(
                    f"'{field}' is not the same kind of field in both cases: {ours.components} "
                    f"component(s) in {ours.units}, against {theirs.components} in {theirs.units}."
                )
        try:
            self._check_gradients(scalar, baseline, place)
        except ExpressionError as error:
            raise place.error(f"in the baseline {baseline.path}: {error}") from None
