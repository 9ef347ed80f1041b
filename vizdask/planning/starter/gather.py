"""Reading a case's `Facts`. No mesh and no field is loaded whole, unless it is small."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vizdask._util.arrays import Array
from vizdask.errors import InputError, NoStepError, Place
from vizdask.planning.cases.inputs import Inputs, has_only_start_conditions, open_inputs
from vizdask.planning.defaults import bare_campaign, default_variables, default_view, middle_view
from vizdask.planning.graph import Graph
from vizdask.planning.starter.facts import Boundary, Facts, Field
from vizdask.planning.starter.gather_histories import find_histories
from vizdask.planning.starter.outlook import OF_THE_MESHER, read_outlook
from vizdask.sources.model import FieldInfo, Outline, Step
from vizdask.sources.openfoam.case import FoamCase
from vizdask.sources.openfoam.setup.boundary import read_shares, sample_faces
from vizdask.sources.openfoam.setup.dictionaries import RESULTS, read_settings
from vizdask.sources.openfoam.setup.stated import Condition, read_conditions
from vizdask.sources.openfoam.syntax.files import File
from vizdask.store.manifest import Manifest
from vizdask.store.paths import OutputFolder

_MOST_CELLS_MEASURED = 5_000_000
_STATED_FIELDS = ("U", "p", "T", "rho")
_START_FOLDERS = ("0", "0.orig")
_RESTORE = "Put the start conditions in place first, as restore0Dir does from 0.orig."


def gather(case: Path, here: OutputFolder, notes: list[str]) -> Facts:
    graph = Graph(here, force=False, following=None)
    try:
        (inputs,) = open_inputs(bare_campaign(case.expanduser()), Manifest.empty(), graph)
    except NoStepError:
        if (case.expanduser() / "0.orig").is_dir():
            raise Place(case).error(f"it has no time steps. {_RESTORE}") from None
        raise
    source, steps = inputs.case.source, inputs.steps
    assert source
    fields = {
        key: Field(name, inputs.case.info(name, steps) or FieldInfo(0, ""))
        for key, name in default_variables(inputs, notes).items()
    }
    boundaries = [Boundary(patch) for patch in {p.name: p for p in source.patches()}.values()]
    cells = source.cell_counts()[0]
    facts = Facts(os.fspath(case), source.layout, steps, fields, cells, None, boundaries)
    with suppress(InputError):
        first, last = (source.mesh_version(steps[end]) for end in (0, -1))
        facts = replace(facts, has_one_mesh=first == last)
    if isinstance(source, FoamCase):
        return _with_middle(_with_setup(facts, source, notes), inputs)
    return replace(facts, middle=default_view(inputs)[1] if inputs.case.outline() else None)


def _with_middle(facts: Facts, inputs: Inputs) -> Facts:
    """Exact bounds would take every point of the mesh."""
    if facts.bounds is not None:
        outline = Outline(facts.cells, facts.bounds, is_solid=True)
        return replace(facts, middle=middle_view(outline, _axis_to_cut(facts, facts.bounds))[1])
    is_small = facts.cells <= _MOST_CELLS_MEASURED
    return replace(facts, middle=default_view(inputs)[1] if is_small else None)


def _axis_to_cut(facts: Facts, bounds: Array) -> int | None:
    """What gravity does shows in an upright plane."""
    if facts.is_flat or not facts.settings or facts.settings.gravity is None:
        return facts.flat_axis
    level = [axis for axis in (2, 1, 0) if axis != abs(facts.settings.gravity).argmax()]
    return min(level, key=lambda axis: bounds[1, axis] - bounds[0, axis])


def _with_setup(facts: Facts, case: FoamCase, notes: list[str]) -> Facts:
    settings, end, last = read_settings(case.path), case.end_time(), facts.steps[-1]
    names = {field.name for field in facts.fields.values()}
    if names <= OF_THE_MESHER:
        raise Place(case.path).error(
            f"it has only the mesher's fields, {', '.join(sorted(names))}. {_RESTORE}"
        )
    outlook = read_outlook(case.path, names, settings.functions)
    solved = set[str]().union(*(case.fields(step) for step in facts.steps[-2:] if step.time))
    solved = solved or names - outlook.unused
    facts = replace(
        facts,
        fields={key: f for key, f in facts.fields.items() if f.name in solved} or facts.fields,
        settings=settings,
        outlook=outlook,
        is_unstarted=has_only_start_conditions(case.path, facts.steps),
        has_ended=bool(last.time) and (settings.has_ended or (end or 2 * last.time) <= last.time),
    )
    is_whole = len(case.regions) == 1  # else each region has its own patches, fields and logs
    promised = outlook.logs if is_whole and facts.is_unstarted else {}
    facts = replace(facts, histories=find_histories(case.path, facts, promised))
    if not is_whole:
        return facts
    if facts.is_unstarted and not (facts.has_phases or facts.has_doubtful_fields):
        facts = _with_results(facts, outlook.results)
    for step in facts.steps[::-1][:2]:  # the last may be half written
        try:
            return _with_boundaries(facts, case.at(step), step, notes)
        except InputError as error:
            fault = error
    notes.append(f"Its patches cannot be read, so nothing is guessed from them. {fault}")
    return facts


def _with_results(facts: Facts, names: set[str]) -> Facts:
    fields = dict(facts.fields)
    for name in names - fields.keys():
        components, units = RESULTS[name]
        units = fields["p"].info.units if name == "wallShearStress" else units
        fields[name] = Field(name, FieldInfo(components, units))
    return replace(facts, fields=dict(sorted(fields.items())))


def _with_boundaries(facts: Facts, case: FoamCase, step: Step, notes: list[str]) -> Facts:
    layout, (region,) = case.layouts[case.current], case.regions
    ranks = [layout.mesh_files(region, rank, step.time) for rank in range(layout.ranks or 1)]
    shares = read_shares(ranks)
    samples = sample_faces(ranks, shares) if shares else {}
    if not samples:
        notes.append("Its mesh would take too long to read here, so its shape is not looked at.")
    patches = [patch for patch in case.patches() if shares is None or patch.name in shares]
    conditions = dict[str, dict[str, Condition]]()
    is_solved = bool(step.time)
    for name in (name for name in _STATED_FIELDS if name in facts.fields):
        files = layout.field(region, step.name, name)
        if shares and files.file(0).exists():
            conditions[name] = read_conditions(files.file, len(ranks), patches, shares)
        if not conditions.get(name):
            conditions[name] = _start_conditions(case.path, region, name, facts.boundaries)
            is_solved &= name != "U"
    boundaries = [
        Boundary(
            patch,
            samples.get(patch.name),
            {name: each[patch.name] for name, each in conditions.items() if patch.name in each},
        )
        for patch in patches
    ]
    return replace(facts, boundaries=boundaries, are_conditions_solved=is_solved)


def _start_conditions(
    case: Path, region: str, field: str, boundaries: Sequence[Boundary]
) -> dict[str, Condition]:
    """As the user wrote them, for all ranks."""
    patches = [each.patch for each in boundaries]
    for folder in _START_FOLDERS:
        with suppress(InputError):
            file = File(case / folder / region / field, case)
            if found := read_conditions(lambda _: file, 1, patches, {}):  # noqa: B023
                return found
    return {}
