"""What a run would do. Planning reads, but writes and submits nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask._util.files import free_bytes
from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.network import scheduler_host
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.sites import find_partitions
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import misspelt_placeholders
from vizdask.config.paths import with_home
from vizdask.config.units import format_clock, format_duration, format_memory, listed
from vizdask.config.yamlfile import Document
from vizdask.errors import InputError
from vizdask.planning.cases.inputs import Inputs, describe_steps, is_another_time
from vizdask.planning.cases.patterns import with_matches
from vizdask.planning.contents import contents_of
from vizdask.planning.following.start import start_watching
from vizdask.planning.following.state import Following, Window
from vizdask.planning.following.watch import CaseWatch
from vizdask.planning.graph import Graph
from vizdask.planning.history import History
from vizdask.planning.ignored_plugins import ignored_plugins
from vizdask.planning.overrides import campaign_with
from vizdask.planning.programs.paraview import check_paraview
from vizdask.planning.reconcile import reconcile
from vizdask.planning.reruns.clearance import Clearance, plan_clearance, plan_supplements
from vizdask.planning.reruns.obstacles import check_outside_cases, foreign_files
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.sizing import Sizer
from vizdask.planning.task import Task
from vizdask.sources.openfoam.case import is_foam
from vizdask.sources.remarks import remarks_to
from vizdask.store.contents import Contents, write_contents
from vizdask.store.integrity import check_files
from vizdask.store.manifest import Manifest
from vizdask.store.ownership import refusal
from vizdask.store.paths import OutputFolder
from vizdask.tasks.drawing.specs import Draw


@dataclass(frozen=True)
class Options:
    campaign: Path | Document = Path()
    partition: str | Sequence[str] | None = None
    profiles: Path | None = None
    output: Path | None = None
    max_nodes: int | None = None
    interface: str | None = None
    force: bool = False
    case: Path | None = None
    baseline: Path | None = None
    follow: bool = False
    idle: str | None = None
    deadline: str | None = None
    max_core_hours: float | None = None


@dataclass(frozen=True)
class Plan:
    options: Options
    given: CampaignFile
    source: CampaignFile  # with its defaults
    output: OutputFolder
    host: str
    watches: Mapping[Path, CaseWatch]  # if it follows a solver
    inputs: list[Inputs]
    tasks: list[Task]  # those that are still to be done
    graph: Graph
    manifest: Manifest
    history: History
    sizer: Sizer
    pools: list[Pool]
    clearance: Clearance

    @property
    def cases(self) -> list[str]:
        """Described in words."""
        return _describe(self.source, self.inputs)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(self.graph.notes))

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self.graph.warnings))

    @property
    def outputs(self) -> list[Output]:
        return self.graph.outputs

    @property
    def preload(self) -> list[str]:
        """What a task process imports while it waits for work."""
        draws = self.options.follow or any(isinstance(task.work, Draw) for task in self.tasks)
        return ["vizdask.tasks.preload" if draws else "vizdask.tasks.command"]

    @property
    def contents(self) -> Contents:
        return contents_of(self.source, self.inputs, self.outputs)

    def begin(self) -> None:
        """Clears the way for its tasks, and records what they will write. It needs the lock."""
        self.clearance.carry_out()
        for output in self.outputs if self.graph.force else ():
            output.revoke()
        self.manifest.flush()
        if not self.graph.is_continued:
            write_contents(self.output, self.contents)

    def connection(self, run_name: str, address: str = "") -> ConnectionInfo:
        folders = (*folders_of(self.source), self.output.root)
        return ConnectionInfo(
            run_name, address, self.output.private, self.options.interface, True, folders
        )


def folders_of(source: CampaignFile) -> list[Path]:
    """Those that workers read: the campaign's, and its cases'."""
    named = [*source.campaign.named_cases().values(), source.campaign.baseline]
    paths = [source.folder, *map(source.resolve, filter(None, named))]
    return [path if path.is_dir() else path.parent for path in paths]


def make_plan(
    options: Options, source: CampaignFile | None = None, archive: OutputFolder | None = None
) -> Plan:
    """`source` stands in for the campaign that the options name. `archive` lends its extracts."""
    if options.max_nodes is not None and options.max_nodes < 1:
        raise InputError("--max-nodes must be at least 1.")
    if options.idle and not options.follow:
        raise InputError("--idle is for a run that follows its solver. Add --follow.")
    given = source = source or campaign_of(options)
    output = output_of(options, source)
    partitions = find_partitions(
        options.partition, options.profiles and with_home(options.profiles)
    )
    check_paraview(source, partitions)
    host = scheduler_host(options.interface, partitions)
    watches = start_watching(source) if options.follow else {}
    sightings = {path: watch.sighting(Window()) for path, watch in watches.items()}
    graph = Graph(output, options.force, Following(sightings) if watches else None)
    manifest = Manifest(output.extracts, archive.extracts if archive else None)
    graph.notes += [*source.notes, *ignored_plugins()]
    graph.warnings += misspelt_placeholders(source)
    source, cases, clearance = _missing_work(graph, source, manifest, options.force)
    if overdue := [error for error in graph.awaited if error.is_overdue]:
        raise overdue[0]
    tasks, history = graph.tasks(), History(output.private / "history.jsonl")
    sizer = Sizer(source, partitions, graph.kinds, history)
    pools, sizing_notes = sizer.planned()
    _check_walltime(tasks, partitions, history)
    graph.notes += [note for partition in partitions for note in partition.notes] + sizing_notes
    if graph.extract_bytes > (free := free_bytes(output.root)):
        graph.warnings.append(
            f"The extracts will take about {format_memory(graph.extract_bytes)} more, but "
            f"{output.root} has {format_memory(free)} free. Make room, or choose another folder."
        )
    found = cases, tasks, graph, manifest, history, sizer, pools, clearance
    return Plan(options, given, source, output, host, watches, *found)


def plan_again(plan: Plan, following: Following, may_force: bool) -> Plan:
    """For a case that has changed. The run is under way, so others' files are moved aside."""
    graph, source = Graph(plan.output, plan.options.force and may_force, following), plan.given
    if any(inputs.case.is_solved for inputs in plan.inputs):  # a default view must stay as it is
        views = {"views": plan.source.campaign.views}
        source = replace(source, campaign=source.campaign.model_copy(update=views))
    manifest = plan.manifest if following.is_continued else Manifest(plan.output.extracts)
    source, cases, clearance = _missing_work(graph, source, manifest, moves_foreign=True)
    plan = replace(plan, source=source, inputs=cases, tasks=graph.tasks(), graph=graph)
    return replace(plan, manifest=manifest, clearance=clearance)


def _missing_work(
    graph: Graph, source: CampaignFile, manifest: Manifest, moves_foreign: bool
) -> tuple[CampaignFile, list[Inputs], Clearance]:
    folder, campaign = graph.folder, source.identity
    graph.warnings += [] if graph.is_continued else check_files(manifest)
    with remarks_to(graph.notes.append):
        (source, cases), outputs = reconcile(graph, source, manifest), graph.outputs
        if graph.is_continued:
            return source, cases, plan_supplements(folder, campaign, outputs)
        check_outside_cases(source, folder, outputs, set(filter(is_foam, folders_of(source)[1:])))
        foreign = foreign_files(folder, outputs)
        if foreign and not moves_foreign:
            fix = "Choose another output folder, or give --force to have them moved aside."
            raise refusal(foreign, folder, fix)
        indexes = [c for inputs in cases for c in (inputs.case, inputs.baseline) if c]
        return source, cases, plan_clearance(folder, campaign, outputs, indexes, foreign)


def campaign_of(options: Options) -> CampaignFile:
    source = campaign_with(options.campaign, options.case, options.baseline, options.output)
    return with_matches(source, output_of(options, source))


def output_of(options: Options, source: CampaignFile) -> OutputFolder:
    root = with_home(options.output).resolve() if options.output else None
    return OutputFolder(root or source.resolve(source.campaign.output))


def _check_walltime(tasks: list[Task], partitions: list[Partition], history: History) -> None:
    longest = max(partitions, key=lambda partition: partition.longest_job_s)
    for task in tasks:
        if (seconds := history[task.kind.family].seconds) > longest.longest_job_s:
            raise longest.source.place("walltime").error(
                f"'{task.kind.label}' took {format_duration(seconds)} in an earlier run, but jobs "
                f"end after {format_clock(longest.walltime_s)}. Raise 'walltime', or delete "
                f"{history.path} if it will be quicker here."
            )


def _describe(source: CampaignFile, cases: list[Inputs]) -> list[str]:
    lines = []
    for inputs in cases:
        archived = len(set(inputs.case.purged).intersection(step.name for step in inputs.steps))
        steps = describe_steps(inputs.steps) + f", {archived:,} archived" * bool(archived)
        lines.append(f"Case {inputs.case.path}: {inputs.case.layout}, {steps}")
    if cases and (baseline := cases[0].baseline):
        rule = "from the end" if source.campaign.times.last else f"by {source.campaign.pair}"
        rule = "its one step serves all" if len(baseline.steps) == 1 else f"paired {rule}"
        others = [
            f"{partner.name} for {step.name}"
            for inputs in cases
            for step, partner in zip(inputs.steps, inputs.partners, strict=True)
            if partner and is_another_time(step, partner)
        ]
        rule += f" (its t = {listed(list(dict.fromkeys(others)), 3)})" if others else ""
        lines.append(f"Baseline {baseline.path}: {baseline.layout}, {rule}")
    return lines
