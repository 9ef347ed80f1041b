"""A view of one case, checked against that case."""

from dataclasses import dataclass, field

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.extractors import ViewSpec
from vizdask.fields.formula import Expression
from vizdask.planning.inputs import SourceIndex
from vizdask.planning.renders import view_checks
from vizdask.render.camera import Viewport

# Raise this when the same inputs would give other pixels, or stored files change their layout.
PICTURE_VERSION = 3

_NOT_GEOMETRY = {"variables", "title", "surface", "body", "tolerance", "panels"}


@dataclass(frozen=True, eq=False)
class Stance:
    name: str
    subject: ViewSpec
    catalogue: SourceIndex
    height: Expression | None  # the quantity whose level an iso-surface follows
    leader: "Stance | None"  # whose camera it takes
    key: str

    @property
    def is_iso(self) -> bool:
        return self.height is not None


@dataclass
class Stances:
    """The first case to be seen in a view and a viewport sets the camera for all the others."""

    source: CampaignFile
    _known: dict[tuple[str, Viewport], dict[SourceIndex, Stance]] = field(default_factory=dict)

    def of(
        self, name: str, viewport: Viewport, catalogue: SourceIndex, height: Expression | None
    ) -> Stance:
        known = self._known.setdefault((name, viewport), {})
        if catalogue not in known:
            source, case = self.source, catalogue.case
            view, leader = source.campaign.views[name], next(iter(known.values()), None)
            patches, body = (
                view_checks.patch_names(source, name, k, case) for k in ("surface", "body")
            )
            if not (view.sweep and catalogue.may_move(catalogue.steps[-1:])):  # it has its own time
                view_checks.check_plane(source, name, case)
            body = tuple(patch for patch in body if patch not in patches)
            subject = ViewSpec(case, view, source.place("views", name), patches, body, viewport)
            shape = view.model_dump(exclude=_NOT_GEOMETRY, exclude_defaults=True)
            shape.get("sweep", {}).pop("time", None)
            seen = (shape, patches, body, height, viewport, leader and leader.key)
            key = fingerprint(PICTURE_VERSION, catalogue.identity, seen)
            known[catalogue] = Stance(name, subject, catalogue, height, leader, key)
        return known[catalogue]
