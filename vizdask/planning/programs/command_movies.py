"""`command` views with `frames`, as movies."""

from collections.abc import Sequence
from pathlib import Path

from vizdask._util.files import fingerprint, stamp
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import fill_in
from vizdask.config.campaign.schema import Format
from vizdask.planning import estimates
from vizdask.planning.cases.constants import twin_name
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.following.losses import lost_steps
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.movies import Movie, add_movies
from vizdask.planning.programs.command_inputs import CommandInputs
from vizdask.planning.programs.commands import (
    given_constants,
    given_paths,
    placeholder_values,
    steps_for,
)
from vizdask.planning.renders.frame_lists import in_chunks
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.reruns.outputs import Output
from vizdask.sources.model import Step
from vizdask.store.kept_frames import KeptFrames
from vizdask.tasks.command_frames import CommandFrames
from vizdask.tasks.movies.chunks import ChunkFiles, Frame

_MOST_BYTES_HASHED = 2**20


def add_command_movies(
    graph: Graph, source: CampaignFile, cases: Sequence[Inputs], name: str
) -> None:
    for inputs in cases:
        paths = given_paths(source, name, source.campaign.named_cases()[inputs.name])
        watched = CommandInputs(source, name, paths, graph.folder)
        for variable in source.campaign.variables_of(name):
            values = placeholder_values(source, name, inputs.name, variable, paths)
            if movie := _movie(graph, source, inputs, watched, values):
                add_movies(graph, source.campaign, [movie], ())
        graph.warnings += watched.warnings


def _movie(
    graph: Graph,
    source: CampaignFile,
    inputs: Inputs,
    watched: CommandInputs,
    values: dict[str, str],
) -> Movie | None:
    campaign, case = source.campaign, inputs.case
    name, variable = values["view"], values["variable"]
    view, stage = campaign.views[name], campaign.variables[variable].stage_or_default
    assert view.command and view.frames
    arguments, pattern = view.command, view.frames
    words = [fill_in(argument, values) for argument in arguments]
    program = [*watched.scripts(words), *watched.modules(words)]
    stamps = {file: stamp(file) for file in program}  # before they are read, so no edit goes unseen
    named = {word: digest for word, digest in watched.named(words).items() if digest}
    others = watched.data(values) if view.inputs is not None else list(named.values())
    baseline = values.get("baseline") if "{baseline}" in "".join(arguments) else None
    constants = given_constants(source, name, inputs.name).items()
    contents = list(map(_content, program))
    key = fingerprint(arguments, pattern, contents, others, baseline, *constants)
    basis = Basis(case.path, program=key, program_files=stamps)
    output = Output(graph.folder, inputs.prefix + name, variable, stage, basis, reads_case=True)
    own = fingerprint(name, variable, *twin_name(source, inputs.name))
    kept = KeptFrames(graph.folder.kept_frames / case.id / own, key)
    frames, new = _frames(graph, inputs, output, kept)
    if not frames:
        return None
    graph.times.update(case.by_name[frame.step].time for frame in frames)

    def draw(files: ChunkFiles) -> Recipe:
        to_draw = [frame.step for frame in files.frames if frame.step in new]
        forced = frozenset(to_draw if graph.force else ())
        work = CommandFrames(files, kept, arguments, values, source.folder, pattern, named, forced)
        return Recipe(work, (), {step: case.by_name[step].time for step in to_draw})

    # They are its only result, so the movie is made whatever the formats.
    formats: tuple[Format, ...] = ("mp4", "png") if "png" in campaign.formats else ("mp4",)
    estimate = estimates.for_command(case.cell_counts[0])
    kind = graph.kind("command", variable, stage, estimate, [key, output.name], True)
    how = kind, draw, None, None
    return Movie(
        output, in_chunks(frames), formats, key, "", *how, lambda f: case.by_name[f.step].time
    )


def _frames(
    graph: Graph, inputs: Inputs, output: Output, kept: KeptFrames
) -> tuple[list[Frame], set[str]]:
    """All that it has, and the steps among them that the command must draw."""
    case, keys, frames, new, lacked = inputs.case, kept.keys(), [], set(), []
    whole = set(steps_for(inputs, output.variable, graph.notes))
    for position, step in ((at, inputs.steps[place]) for at, place in inputs.numbered()):
        key = keys.get(step.name)
        if step in whole and not (key and _is_thinned(case, step, key, kept)):
            versions = {f: case.field_version(f, step.name) for f in case.listed_fields(step.name)}
            key = f"{len(versions)}-{fingerprint(case.mesh_version(step.name), versions)}"
            new.update([step.name] if graph.force or key != keys.get(step.name) else [])
        if key:
            frames.append(Frame(position, f"t = {step.name}", (step.name,), key))
        elif not case.is_listed(step.name):
            lacked.append(step.name)
    graph.lost[case.path] += lost_steps(case, lacked, ())
    why = "A command needs the case, which no longer has them."
    graph.lacking.add(output.name, (case.by_name[name] for name in lacked), why)
    return frames, new


def _is_thinned(case: SourceIndex, step: Step, key: str, kept: KeptFrames) -> bool:
    """Whether it has merely lost fields since it was drawn, as it does while it is purged."""
    fields = case.listed_fields(step.name)
    if not case.source or len(fields) >= int(key.partition("-")[0]):
        return False
    drawn = stamp(kept.file(step.name, key)) or (0, 0)
    return all(case.source.written(field, step) <= drawn[1] for field in fields)


def _content(file: Path) -> object:
    """A script that is merely touched or checked out again must not cost the purged frames."""
    found = stamp(file)
    try:
        return file.read_bytes() if found and found[0] <= _MOST_BYTES_HASHED else found
    except OSError:
        return found
