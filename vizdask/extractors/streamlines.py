"""Lines along a vector, from seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.values import Point
from vizdask.extractors import Course, Extractor, ViewNames
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.transforms import copies_of

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh

CELLS_KEPT = 1_200_000  # in pieces to which lines may return


@dataclass(frozen=True)
class Streamlines(Extractor):
    FORM = "lines"

    velocity: Expression
    seeds: tuple[tuple[Point, ...], ...]  # each as given, and where the model's copies have it
    patches: tuple[str, ...]  # on which `count` seeds are spread instead
    count: int
    length: float | None  # each way

    @property
    def followed(self) -> Expression:
        return self.velocity

    def with_fields_for(self, names: Mapping[Statistic, str]) -> Extractor:
        return replace(self, velocity=self.velocity.with_fields_for(names))

    def on(self, mesh: "IndexedMesh", pieces: Sequence[int]) -> Course:
        from vizdask.extractors.tracing import Tracing

        return Tracing(self, mesh, pieces)


def title(view: Layer) -> str:
    return f"streamlines of {view.streamlines}"


def extractor(view: Layer, names: ViewNames) -> Extractor:
    assert view.streamlines and view.seeds
    velocity = names.quantity("streamlines", view.streamlines, is_vector=True)
    count = view.seeds.count if view.seeds.patch else 0
    return Streamlines(True, velocity, seeds_of(view), names.patches("seeds"), count, view.length)


def seeds_of(view: Layer) -> tuple[tuple[Point, ...], ...]:
    positions = np.reshape(view.seeds.positions() if view.seeds else (), (-1, 3)).astype(float)
    images = np.stack([copy.inverse().apply(positions) for copy in copies_of(view)], axis=1)
    return tuple(tuple(dict.fromkeys(map(tuple, each))) for each in (images + 0.0).tolist())


def in_words(seed: Sequence[float]) -> str:
    return f"({', '.join(f'{value:g}' for value in seed)})"
