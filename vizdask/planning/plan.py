"""What a run would do. Planning reads, but writes and submits nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.network import scheduler_host
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.sites import find_partitions
from vizdask.config.campaign.load import CampaignFile, check_names
from vizdask.config.campaign.placeholders import misspelt_placeholders
from vizdask.config.units import format_clock, format_duration
from vizdask.errors import InputError
from vizdask.planning.defaults import find_campaign, with_defaults
from vizdask.planning.history import History
from vizdask.planning.inputs import Inputs, describe_steps, open_inputs
from vizdask.planning.programs.commands import command_tasks
from vizdask.planning.programs.paraview import check_paraview, paraview_tasks
from vizdask.planning.renders import view_checks
from vizdask.planning.renders.graph import render_tasks
from vizdask.planning.reruns.clearance import Clearance, plan_clearance
from vizdask.planning.reruns.obstacles import check_outside_cases, foreign_files
from vizdask.planning.reruns.outputs import Output, planned_outputs
from vizdask.planning.reruns.resume import Remaining, what_remains
from vizdask.planning.sizing import Sizer
from vizdask.planning.task import MAX_TASKS, STEPS_PER_TASK, Task
from vizdask.sources.openfoam.case import is_foam
from vizdask.sources.remarks import remarks_to
from vizdask.store.ownership import refusal
from vizdask.store.paths import OutputFolder
from vizdask.tasks.specs import Draw
from vizdask.tasks.work import Painting


@dataclass(frozen=True)
class Options:
    campaign: Path = Path()
    partition: str | Sequence[str] | None = None
    profiles: Path | None = None
    output: Path | None = None
    max_nodes: int | None = None
    interface: str | None = None
    force: bool = False


@dataclass(frozen=True)
class Plan:
    options: Options
    source: CampaignFile
    output: OutputFolder
    host: str
    cases: list[str]  # described in words
    tasks: list[Task]
    remaining: Remaining
    history: History
    sizer: Sizer
    pools: list[Pool]
    notes: list[str]
    warnings: list[str]
    outputs: list[Output]
    clearance: Clearance

    @property
    def total_frames(self) -> int:
        return sum(len(t.work.frames) for t in self.tasks if isinstance(t.work, Painting))

    @property
    def preload(self) -> list[str]:
        """What a task process imports while it waits for work."""
        draws = any(isinstance(task.work, Draw) for task in self.remaining.tasks)
        return ["vizdask.tasks.preload" if draws else "vizdask.tasks.command"]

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


def make_plan(options: Options, source: CampaignFile | None = None) -> Plan:
    """`source` stands in for the campaign that the options name."""
    if options.max_nodes is not None and options.max_nodes < 1:
        raise InputError("--max-nodes must be at least 1.")
    source = source or find_campaign(options.campaign)
    output = output_of(options, source)
    partitions = find_partitions(
        options.partition, options.profiles and options.profiles.expanduser()
    )
    check_paraview(source, partitions)
    host = scheduler_host(options.interface, partitions)
    notes, warnings = list[str](), list(misspelt_placeholders(source))
    with remarks_to(notes.append):
        views_given = source.campaign.views.values()
        needs_case = not views_given or not source.campaign.variables
        cases = open_inputs(source) if needs_case or not all(v.command for v in views_given) else []
        source = with_defaults(source, cases[0], notes) if needs_case else source
        check_names(source)
        tasks = _tasks(source, cases, output, notes, warnings)
        outputs, remaining = planned_outputs(output, tasks), what_remains(tasks, options.force)
        clearance = _clearance(source, cases, outputs, remaining, options.force)
    history = History(output.private / "history.jsonl")
    sizer = Sizer(source, partitions, tasks, history)
    pools, sizing_notes = sizer.planned()
    _check_walltime(remaining.tasks, partitions, history)
    notes += [note for partition in partitions for note in partition.notes] + sizing_notes
    notes, warnings = list(dict.fromkeys(notes)), list(dict.fromkeys(warnings))
    lines = _describe(source, cases)
    return Plan(
        options,
        source,
        output,
        host,
        lines,
        tasks,
        remaining,
        history,
        sizer,
        pools,
        notes,
        warnings,
        outputs,
        clearance,
    )


def _clearance(
    source: CampaignFile,
    cases: list[Inputs],
    outputs: list[Output],
    remaining: Remaining,
    force: bool,
) -> Clearance:
    folder = outputs[0].folder
    check_outside_cases(source, folder, outputs, set(filter(is_foam, folders_of(source)[1:])))
    foreign = foreign_files(folder, outputs, remaining)
    if foreign and not force:
        fix = "Choose another output folder, or give --force to have them moved aside."
        raise refusal(foreign, folder, fix)
    catalogues = [c for inputs in cases for c in (inputs.case, inputs.baseline) if c]
    campaign = source.document.path.resolve()
    return plan_clearance(folder, campaign, outputs, remaining, catalogues, foreign)


def output_of(options: Options, source: CampaignFile) -> OutputFolder:
    root = options.output.expanduser().resolve() if options.output else None
    return OutputFolder(root or source.resolve(source.campaign.output))


def _check_walltime(tasks: list[Task], partitions: list[Partition], history: History) -> None:
    longest = max(partitions, key=lambda partition: partition.longest_job_s)
    for task in tasks:
        if (seconds := history[task.family].seconds) > longest.longest_job_s:
            raise longest.source.place("walltime").error(
                f"'{task.label}' took {format_duration(seconds)} in an earlier run, but jobs end "
                f"after {format_clock(longest.walltime_s)}. Raise 'walltime', or delete "
                f"{history.path} if it will be quicker here."
            )


def _tasks(
    source: CampaignFile,
    cases: list[Inputs],
    output: OutputFolder,
    notes: list[str],
    warnings: list[str],
) -> list[Task]:
    campaign = source.campaign
    pairs = sum(len(campaign.variables_of(name)) for name in campaign.views)
    if pairs * (sum(1 + len(i.steps) // STEPS_PER_TASK for i in cases) or 1) > MAX_TASKS:
        raise source.place().error(f"it has more than {MAX_TASKS:,} tasks. Split the campaign.")
    tasks: list[Task] = []
    if cases:
        view_checks.check_picture(source)
        tasks += render_tasks(source, cases, output, notes)
    for name, view in campaign.views.items():
        if view.paraview:
            tasks += paraview_tasks(source, cases, name, output, notes)
        if view.command:
            tasks += command_tasks(source, name, output, warnings)
    if not tasks:
        raise source.place("views").error(f"there is nothing to draw. {' '.join(notes)}")
    return tasks


def _describe(source: CampaignFile, cases: list[Inputs]) -> list[str]:
    lines = [
        f"Case {inputs.case.case.path}: {inputs.case.case.layout}, {describe_steps(inputs.steps)}"
        for inputs in cases
    ]
    if cases and (baseline := cases[0].baseline):
        rule = (
            "its one step serves all"
            if len(baseline.steps) == 1
            else f"paired by {source.campaign.pair}"
        )
        lines.append(f"Baseline {baseline.case.path}: {baseline.case.layout}, {rule}")
    return lines
