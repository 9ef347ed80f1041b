"""What each plot samples of one case, checked against that case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vizdask._util.caching import cached_method
from vizdask.config.campaign import times
from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.view import SHARED_KEYS
from vizdask.config.validation import StageName
from vizdask.extractors.cell_sums import CellSums
from vizdask.fields.formula import Expression
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.following.state import Window
from vizdask.planning.renders import view_checks
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.frame_lists import FrameList
from vizdask.planning.renders.layers import LayerSource
from vizdask.planning.renders.looks import Coloured
from vizdask.planning.renders.quantities import Quantity
from vizdask.planning.renders.rendered import RenderedLayer
from vizdask.planning.renders.sampling import NO_PICTURE, Sampling
from vizdask.tasks.drawing.specs import Look


class SampledCase(NamedTuple):
    """One variable on one view of one case."""

    inputs: Inputs
    layer: RenderedLayer
    frames: FrameList
    quantity: Quantity
    is_vector: bool  # of an integral, which keeps its components
    stage: StageName

    @property
    def is_foam(self) -> bool:
        return self.inputs.case.layout.startswith("OpenFOAM")


def baseline_as_case(cases: Sequence[Inputs]) -> Inputs | None:
    """A plot shows the baseline as one more case, at its own steps, unless it is one already."""
    inputs = max(cases, key=lambda each: len(each.window), default=None)
    if not (inputs and inputs.baseline):
        return None
    if any(e.case is e.baseline and e.constants == e.baseline_constants for e in cases):
        return None
    steps = inputs.window or list(dict.fromkeys(filter(None, inputs.partners)))
    steps = steps or inputs.baseline.steps
    own = replace(inputs, name="baseline", case=inputs.baseline, baseline=None, planned=Window())
    own = replace(own, steps=steps, labels=times.labels([step.time for step in steps]))
    return replace(own, partners=[], window=[], constants=inputs.baseline_constants)


class PlotSampling:
    """Of one case."""

    def __init__(self, source: CampaignFile, sampling: Sampling, notes: list[str]) -> None:
        self._source, self._sampling, self._notes = source, sampling, notes
        self._resolver, self._case = sampling.looks.resolver(""), sampling.inputs.case

    def of(self, name: str, variable: str) -> SampledCase | None:
        view, given = self._source.campaign.views[name], self._layer(name)
        if why := self._why_not(given, variable):
            view_checks.leave_out(self._source, name, why, self._notes)
            return None
        quantity = self._resolver.quantity(variable)
        size = quantity.scalar.components(
            {f: self._case.components(f) for f in quantity.scalar.all_fields}
        )
        is_vector = bool(view.integral) and size == 3
        if view.domain and size > 1 and not is_vector:
            quantity = replace(quantity, scalar=Expression(("mag", quantity.scalar.tree)))
        conditions = self._resolver.conditions(view.only, given.place("only")) if view.only else []
        formulas = Formulas.of(quantity, conditions, None, copies_of(view), self._case)
        if view.domain and view.domain.volume:
            given, formulas = (
                replace(given, extractor=self._sums(name, formulas)),
                Formulas((), (), ()),
            )
        stage = self._source.campaign.variables[variable].stage_or_default
        layers = [Coloured(given, Look("tracked" if given.extractor else "shape", 0), formulas)]
        if not (found := self._sampling.of(name, variable, layers, NO_PICTURE, stage)):
            return None
        inputs = self._sampling.inputs
        return SampledCase(inputs, found.layers[0], found.frames, quantity, is_vector, stage)

    @cached_method
    def _layer(self, name: str) -> LayerSource:
        """A section or an integral shares its shape with the pictures that show it."""
        view = self._source.campaign.views[name]
        given, part = LayerSource(self._source, name, (), view), view.section or view.domain
        view_checks.check_probes(given, self._case)
        if not part or (view.domain and view.domain.volume):
            return given
        layer = Layer.model_validate(
            part.model_dump(include={"surface", "slice"}, exclude_none=True)
        )
        shared = {key: getattr(view, key) for key in SHARED_KEYS}
        shared |= {"interpolate": "flat"} if view.domain and part.surface else {}
        return replace(given, keys=(view.kind,), layer=layer.model_copy(update=shared))

    def _why_not(self, given: LayerSource, variable: str) -> str | None:
        if why := self._sampling.looks.why_not(given, variable):
            return why
        if not self._source.campaign.variables[variable].is_a_value:
            return f"'{variable}' is a LIC, a delta or a comparison, which only pictures show"
        has_normals = given.layer.surface or given.layer.slice
        if not has_normals and self._resolver.quantity(variable).scalar.uses("normal"):
            return f"'{variable}' uses 'normal', which only patches and slices have"
        return None

    def _sums(self, name: str, formulas: Formulas) -> CellSums:
        view = self._source.campaign.views[name]
        if any(each.uses("normal") for each in formulas.expressions):
            raise self._source.place("views", name, "only").error("a volume has no 'normal'.")
        box = tuple(view.clip.bounds()) if view.clip else None
        axis = "xyz".index(view.along) if view.along else None
        return CellSums(
            False, formulas.scalar, formulas.conditions, tuple(copies_of(view)), box, axis
        )
