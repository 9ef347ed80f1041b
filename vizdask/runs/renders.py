"""Variables × views × steps: which frames there are, and what each one depends on."""

from collections.abc import Iterator
from dataclasses import dataclass

from vizdask.campaign.expressions import Expression
from vizdask.campaign.load import CampaignFile
from vizdask.campaign.schema import View
from vizdask.engines.specs import Frame
from vizdask.files import fingerprint
from vizdask.render.camera import Viewport
from vizdask.render.layout import viewport_of
from vizdask.runs import views
from vizdask.runs.inputs import Catalogue, Inputs
from vizdask.runs.quantities import Quantity, Resolver
from vizdask.schema import StageName
from vizdask.units import counted

# Raise this when the same inputs would give other pixels, or stored files change their layout.
PICTURE_VERSION = 1


@dataclass(frozen=True)
class Stance:
    """A view of one case."""

    name: str
    view: View
    viewport: Viewport
    catalogue: Catalogue
    patches: tuple[str, ...]
    height: Expression | None  # of an iso-surface
    key: str


@dataclass(frozen=True)
class Render:
    """One variable on one view."""

    variable: str
    quantity: Quantity
    stage: StageName
    stance: Stance
    baseline: Stance | None
    frames: tuple[Frame, ...]


class Renders:
    def __init__(self, source: CampaignFile, inputs: Inputs) -> None:
        self.notes: list[str] = []
        self._source, self._inputs = source, inputs
        self._resolver = Resolver(source, inputs)
        self._viewport = viewport_of(source.campaign.size, source.campaign.annotations)
        views.check_picture(source)

    def of_view(self, name: str) -> Iterator[Render]:
        campaign = self._source.campaign
        view, stance, baseline = campaign.views[name], self._stance(name, self._inputs.case), None
        for variable in dict.fromkeys(view.variables or campaign.variables):
            quantity = self._resolver.quantity(variable)
            if view.iso and (quantity.is_delta or quantity.streaks):
                cause = f"'{variable}' is a LIC or a delta, which an iso-surface cannot show"
                if view.variables:
                    raise self._source.place("views", name, "variables").error(
                        f"{cause}. Remove it."
                    )
                self.notes.append(f"{name}: {cause}; it is left out.")
                continue
            if quantity.is_delta and self._inputs.baseline:
                baseline = baseline or self._stance(name, self._inputs.baseline, stance.key)
            subtracted = baseline if quantity.is_delta else None
            frames = self._frames(variable, quantity, stance, subtracted)
            stage = campaign.variables[variable].stage_or_default
            yield Render(variable, quantity, stage, stance, subtracted, frames)

    def _stance(self, name: str, catalogue: Catalogue, seen_like: str = "") -> Stance:
        view, height = self._source.campaign.views[name], None
        patches = views.patch_names(self._source, name, catalogue.case)
        views.check_plane(self._source, name, catalogue.case)
        for field in view.iso or ():
            height = self._resolver.named(field, self._source.place("views", name, "iso"))
        shape = view.model_dump(exclude={"variables", "title", "surface"}, exclude_defaults=True)
        key = fingerprint(
            PICTURE_VERSION, catalogue.identity, shape, patches, height, self._viewport, seen_like
        )
        return Stance(name, view, self._viewport, catalogue, patches, height, key)

    def _frames(
        self, variable: str, quantity: Quantity, stance: Stance, baseline: Stance | None
    ) -> tuple[Frame, ...]:
        inputs, frames, skipped = self._inputs, [], []
        fields = sorted({*quantity.fields, *(stance.height.fields if stance.height else ())})
        shown = fingerprint(
            stance.key, baseline and baseline.key, quantity.scalar, quantity.streaks
        )
        for position, step in enumerate(inputs.steps):
            sides, partner = [(inputs.case, step)], None
            if baseline and inputs.case.fields(step).issuperset(fields):
                partner = inputs.partners[position]
                if partner is None:
                    raise self._source.place("baseline").error(self._unpaired(step.name))
                sides.append((baseline.catalogue, partner))
            if not all(catalogue.fields(at).issuperset(fields) for catalogue, at in sides):
                skipped.append(step.name)
                continue
            key = fingerprint(shown, [catalogue.stamps(fields, at) for catalogue, at in sides])
            label = inputs.labels[position]
            frames.append(Frame(position, label, step.name, partner.name if partner else None, key))
        if not frames:
            raise self._source.place("variables", variable).error(
                f"no chosen step has all of {', '.join(fields)}. Check 'times'."
            )
        if skipped:
            listed = ", ".join(skipped[:6]) + (", …" if len(skipped) > 6 else "")
            self.notes.append(
                f"{variable} skips {counted(len(skipped), 'step')} without values of "
                f"{' or '.join(fields)}: t = {listed}."
            )
        return tuple(frames)

    def _unpaired(self, step: str) -> str:
        assert self._inputs.baseline
        steps = self._inputs.baseline.steps
        return (
            f"the baseline has no step for t = {step} (by 'pair: {self._source.campaign.pair}'). "
            f"It has {counted(len(steps), 'step')} from {steps[0].name} to {steps[-1].name}. "
            "Narrow 'times', or set 'pair' to one of time, nearest and index."
        )
