"""A `paraview` view checked against its case: which frames it has, and what they depend on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask._util.files import fingerprint, stamp
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import fill_in
from vizdask.errors import InputError, suggest
from vizdask.planning.cases.constants import twin_name
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.graph import Graph
from vizdask.planning.programs.commands import given_constants
from vizdask.planning.programs.modules import modules_of
from vizdask.planning.renders.frame_lists import skipping_notes
from vizdask.planning.renders.quantities import Quantity, Resolver
from vizdask.planning.renders.view_checks import leave_out
from vizdask.planning.reruns.origins import Basis, Reading
from vizdask.sources.openfoam.case import FoamCase
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.paraview.specs import ParaViewSpec
from vizdask.tasks.paraview.state import State

# Raise this when the same state would be replayed to other pixels.
REPLAY_VERSION = 1


@dataclass(frozen=True)
class ParaViewRender:
    output: tuple[str, str]
    case: SourceIndex
    spec: ParaViewSpec
    quantity: Quantity | None  # None for a name that only the script knows
    frames: tuple[Frame, ...]  # of the steps that the case has
    gone: Mapping[str, int]  # the other steps' positions
    shown: str  # the key of the state or script, the case and the quantity
    basis: Basis
    constants: Mapping[str, float]


class ParaViewRenders:
    def __init__(self, graph: Graph, source: CampaignFile, inputs: Inputs, name: str) -> None:
        assert inputs.case.source
        self._source = source
        self._inputs = inputs
        self._name = name
        self._case = inputs.case.source
        self._graph, self._notes = graph, graph.notes
        self._view, self._store = source.campaign.views[name], graph.folder.caches
        assert self._view.paraview
        constants, given = given_constants(source, name, inputs.name), self._view.paraview
        arguments = tuple(fill_in(argument, constants) for argument in given.arguments)
        self._settings = settings = given.model_copy(update={"arguments": arguments})
        kind = "script" if settings.state is None else "state"
        self._place = source.place("views", name, "paraview", kind)
        self._file = file = source.resolve(getattr(settings, kind))
        self._resolver, self._fields = Resolver(source, inputs), inputs.case.names(inputs.steps)
        self._loaded, self._needed = set[str](), set[str]()
        program_files = {file: stamp(file)}  # before it is read, so that no edit goes unseen
        try:
            content = file.read_bytes()
        except OSError as error:
            beside = [
                other.name for other in file.parent.glob("*.pvsm" if settings.state else "*.py")
            ]
            fix = suggest(file.name, beside) if beside else "Check the path."
            raise self._place.error(f"{file} cannot be read: {error.strerror}. {fix}") from None
        if kind == "script" and (not content.strip() or content.lstrip().startswith(b"<")):
            raise self._place.error(f"{file} is no Python script. For a .pvsm, write 'state'.")
        self._check_layout()
        files = self._check_state() if kind == "state" else modules_of([file], source.folder)
        others = [stamp(other) for other in files]
        program_files.update(zip(files, others, strict=True))
        self._basis = Basis(inputs.case.path, (), fingerprint(content, others), program_files)
        shaping = settings.readers, settings.arguments, settings.allow_blank, settings.ignore
        self._key = fingerprint(REPLAY_VERSION, content, others, shaping, inputs.case.id)

    def __iter__(self) -> Iterator[ParaViewRender]:
        for name in self._source.campaign.variables_of(self._name):
            render = None
            with self._graph.unless_awaited():
                render = self._render(name)
            yield from [render] if render else []

    def _render(self, name: str) -> ParaViewRender | None:
        variable, quantity = self._source.campaign.variables[name], None
        is_bare = variable.is_a_value and not (
            variable.field or variable.expr or variable.reduction
        )
        if self._settings.state or name in self._fields or not is_bare:
            quantity = self._resolver.quantity(name)
        if quantity and not quantity.is_pointwise:
            raise self._source.place("variables", name).error(
                f"ParaView views cannot evaluate '{name}', since it has a derivative, a place, "
                f"the time or 'normal'. Leave it out of the 'variables' of '{self._name}'."
            )
        if quantity and self._settings.state and quantity.scalar.calls_a_plugin:
            raise self._source.place("variables", name).error(
                f"ParaView cannot evaluate '{name}', since it has a function from another package. "
                f"Leave it out of the 'variables' of '{self._name}'."
            )
        if quantity and not quantity.is_plain:
            why = f"'{name}' is a LIC, a comparison or a statistic, which ParaView is not given"
            leave_out(self._source, self._name, why, self._notes)
            return None
        if variable.percentile or variable.lines:
            self._notes.append(
                f"{self._name}: ParaView draws '{name}' without 'percentile' and 'lines'."
            )
        spec, case = self._spec(name, quantity), self._inputs.case
        (frames, gone), read = self._frames(spec), self._read(spec, self._fields)
        self._graph.fields.update(read)
        # Frames that are kept can be made again, whatever becomes of their steps.
        readings = [
            Reading(case, field, tuple(f.step for f in frames if case.is_live(field, f.step)))
            for field in (() if spec.keeps_frames else read)
        ]
        shown = fingerprint(self._key, spec.scalar, spec.with_zero)
        output = (self._inputs.prefix + self._name, name)
        basis = replace(self._basis, readings=readings)
        constants = self._inputs.constants
        return ParaViewRender(output, case, spec, quantity, frames, gone, shown, basis, constants)

    def _check_layout(self) -> None:
        """ParaView's reader gives nothing, or another step's values, for what it cannot find."""
        case = self._case
        if not isinstance(case, FoamCase):
            raise self._place.error(
                f"ParaView views take OpenFOAM cases, and this is {case.layout}. Run pvbatch from "
                "a 'command' view, which gets {case}."
            )
        layouts = {
            case.at(step).current
            for step in self._inputs.steps
            if self._inputs.case.is_readable(step.name)
        }
        if len(layouts) > 1:
            raise self._place.error(
                f"ParaView cannot read all steps of {case.path} ({case.layout}). Run "
                "reconstructPar, or choose steps of one copy with 'times'."
            )

    def _check_state(self) -> list[Path]:
        """Gives the other files that it reads."""
        try:
            state = State(self._file, self._settings.readers)
        except InputError as error:
            raise self._place.error(str(error)) from None
        case = self._case
        self._loaded, self._needed = state.loaded_fields(), state.needed_fields()
        patches = {word for patch in case.patches() for word in (patch.name, *patch.groups)}
        for kind, wanted, known in (
            ("field", self._needed, self._fields),
            ("patch", state.patches(), patches),
        ):
            if absent := wanted - known:
                raise self._place.not_yet(
                    f"{self._file.name} uses the {kind} '{min(absent)}', which {case.path} lacks. "
                    f"Change the state. {suggest(min(absent), known)}",
                    is_overdue=True,
                )
        for file in state.other_files():
            if not file.exists():
                raise self._place.error(
                    f"{self._file.name} also reads {file}, which is missing. Put it there, or "
                    "correct its path in the state."
                )
        return state.other_files()

    def _spec(self, variable: str, quantity: Quantity | None) -> ParaViewSpec:
        index, scalar = self._inputs.case, quantity.scalar if quantity else None
        fields = self._needed.union(scalar.fields if scalar else ())
        field = scalar.bare_field if scalar else None
        twin = twin_name(self._source, self._inputs.name)
        info = index.info(field, self._inputs.steps) if field else None
        return ParaViewSpec(
            self._settings,
            self._file,
            self._case,
            variable,
            scalar,
            info.components if info else 0,
            tuple(sorted(fields)),
            tuple(sorted(self._fields - fields)),
            any(step.time == 0 for step in index.having(fields, self._inputs.steps)),
            self._source.folder,
            self._store,
            self._graph.folder.kept_frames / index.id / fingerprint(self._name, variable, *twin),
            self._graph.following is not None,
        )

    def _read(self, spec: ParaViewSpec, present: set[str]) -> list[str]:
        """A script may read any field."""
        return sorted(present if self._settings.script else present & {*spec.fields, *self._loaded})

    def _frames(self, spec: ParaViewSpec) -> tuple[tuple[Frame, ...], dict[str, int]]:
        inputs, case, frames, skipped, gone = self._inputs, self._inputs.case, [], [], {}
        if not case.having(spec.fields, inputs.steps):
            raise self._source.place("variables", spec.variable).not_yet(
                f"no chosen step has all of {' and '.join(spec.fields)}. Check 'times'."
            )
        for position, place in list(inputs.numbered())[-1 if self._source.is_preview else 0 :]:
            step = inputs.steps[place].name
            read = self._read(
                spec, present := {f for f in case.listed_fields(step) if case.is_readable(step)}
            )
            if not case.is_listed(step):
                gone[step] = position
            elif not case.has(spec.fields, step) or not case.has(read, step):
                skipped.append(step)
            elif not present or not present.issuperset(spec.fields):
                gone[step] = position
            else:
                versions = {field: case.field_version(field, step) for field in read}
                key = fingerprint(step, case.mesh_version(step), versions)
                frames.append(Frame(position, f"t = {step}", (step,), key))
        name = f"{inputs.prefix}{self._name}/{spec.variable}"
        self._notes += skipping_notes(name, spec.fields or sorted(self._fields), case, skipped)
        return tuple(frames), gone
