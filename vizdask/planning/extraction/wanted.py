"""The extracts that a campaign wants, and those of them that must be read."""

from collections import defaultdict
from collections.abc import Iterable

from vizdask.config.validation import StageName
from vizdask.fields.derived import solver_fields
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.planning.extraction.shapes import Shape
from vizdask.sources.model import Step
from vizdask.store.manifest import GEOMETRY


class Wanted:
    def __init__(self) -> None:
        self.steps = defaultdict[tuple[Shape, str], set[Names]](set)  # by shape and field
        self.drawn: set[tuple[SourceIndex, str]] = set()  # the fields that are not only kept
        self._stages = defaultdict[Shape, set[StageName]](set)

    def add(self, shape: Shape, fields: Iterable[str], steps: Names, stage: StageName) -> None:
        """With the geometry that they lie on."""
        self._stages[shape].add(stage)
        for field in (GEOMETRY, *fields):
            self.steps[shape, field].add(steps)

    def stage(self, shapes: Iterable[Shape]) -> StageName:
        """Shared work goes to the smallest stage that needs it, so no pool exists for it alone."""
        return "base" if any("base" in self._stages[shape] for shape in shapes) else "heavy"

    def shapes_by_case(self) -> dict[SourceIndex, list[Shape]]:
        found = defaultdict(list)
        for shape in self._stages:
            found[shape.index].append(shape)
        return found

    def fields(self, shape: Shape) -> list[str]:
        return [field for its_own, field in self.steps if its_own is shape and field != GEOMETRY]

    def all_steps(self, shapes: Iterable[Shape]) -> set[str]:
        runs = {steps for shape in shapes for steps in self.steps[shape, GEOMETRY]}
        return set[str]().union(*runs)

    def missing_geometries(self, shape: Shape, force: bool) -> dict[str, tuple[str, Step]]:
        """By name: a step that wants it, and one from which it can be made."""
        held, found = {} if force else shape.held(GEOMETRY).entries, dict[str, tuple[str, Step]]()
        for steps in self.steps[shape, GEOMETRY]:
            names = shape.geometries(steps)
            for step, name in names.items() if set(names.values()) - held.keys() else ():
                if name not in held and (source := shape.step_to_compile(step)):
                    found[name] = found.get(name, (step,))[0], source
        return found

    def missing_values(self, shape: Shape, field: str, force: bool) -> dict[str, str]:
        """Their entries, by step."""
        held = {} if force else shape.held(field).entries
        entries = (shape.entries(field, steps) for steps in self.steps[shape, field])
        pairs = (pair for each in entries for pair in each.items() - held.items())
        return {step: entry for step, entry in pairs if shape.index.is_live(field, step)}

    def whole_times(self) -> set[float]:
        """Of the wanted steps, but for those that are not whole or hold later ones' mesh."""
        found, unfinished = set[float](), set[float]()
        for index, shapes in self.shapes_by_case().items():
            fields = solver_fields({field for shape in shapes for field in self.fields(shape)})
            found |= {index.by_name[name].time for name in self.all_steps(shapes)}
            unfinished |= {index.by_name[n].time for f in fields for n in index.unfinished(f)}
            unfinished |= {index.by_name[name].time for name in index.needed_meshes}
            if len(index.steps) > 1:
                before, newest = (index.fields(step.name) for step in index.steps[-2:])
                unfinished |= (
                    {index.steps[-1].time} if (before - newest).intersection(fields) else set()
                )
        return found - unfinished
