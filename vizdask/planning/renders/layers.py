"""A view as the layers that are drawn, each with its place in the campaign file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.view import SHARED_KEYS
from vizdask.config.yamlfile import Keys
from vizdask.errors import Place
from vizdask.extractors import Extractor
from vizdask.tasks.drawing.specs import LayerRole

_PATCH_KEYS = {"body": ("body",), "outline": ("outline",), "tracked": ("camera", "track")}


@dataclass(frozen=True, eq=False)
class LayerSource:
    source: CampaignFile
    view: str
    keys: Keys  # that lead from the view to it
    layer: Layer
    role: LayerRole = "shape"
    parent: Layer | None = None  # that asks for these patches
    extractor: Extractor | None = None  # if the layer alone does not say what it is

    def place(self, *keys: str | int) -> Place:
        own = ("views", self.view, *self.keys)
        if keys[:1] == ("surface",) and self.role in _PATCH_KEYS:
            keys = (*_PATCH_KEYS[self.role], *keys[1:])
        # It may have a key from its view, and a mirror from the campaign.
        holders = (own, own[:2], ())[: 2 + (keys[:1] == ("mirror",))]
        given = (at for at in holders if keys and (*at, keys[0]) in self.source.document.lines)
        return self.source.place(*next(given, own), *keys)


def layers_of(source: CampaignFile, name: str) -> list[LayerSource]:
    """A view that is no scene has one, which includes its body and its lines."""
    view = source.campaign.views[name]
    if not view.is_scene:
        return [LayerSource(source, name, (), view)]
    own = [] if not view.layers else [*_patches(source, name, (), view, "body")]
    for number, given in enumerate(view.shapes):
        keys: Keys = ("layers", number) if view.layers else ()
        its_own = given.model_fields_set | ({"parts"} if given.particles else set())
        shared = {key: getattr(view, key) for key in SHARED_KEYS if key not in its_own}
        layer = given.model_copy(update=shared)
        own[:0] = _patches(source, name, keys, layer, "body")
        roles: dict[LayerRole, object] = {"shape": layer.opacity, "edges": layer.edges}
        roles["arrows"] = layer.arrows
        own += [LayerSource(source, name, keys, layer, role) for role in roles if roles[role]]
        own += _patches(source, name, keys, layer, "outline")
    return [*own, *_patches(source, name, (), view, "tracked")]


def _patches(
    source: CampaignFile, name: str, keys: Keys, parent: Layer, role: LayerRole
) -> Iterator[LayerSource]:
    if patterns := reduce(getattr, _PATCH_KEYS[role], parent):
        layer = Layer.model_validate({"surface": patterns, "interpolate": "flat"})
        taken = ("mirror", "repeat", "clip")[: 2 + (role == "outline")]
        layer = layer.model_copy(update={key: getattr(parent, key) for key in taken})
        yield LayerSource(source, name, keys, layer, role, parent)
