"""One small frame of every render: the campaign cut down, run as usual, and put on one sheet."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vizdask._util.files import remove
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.view import View
from vizdask.execution.execute import Result, Watcher, execute
from vizdask.outputs.contact_sheet import contact_sheet
from vizdask.planning.cases.inputs import PREVIEW_STEPS
from vizdask.planning.plan import Options, Plan, campaign_of, make_plan
from vizdask.planning.reruns.outputs import Output
from vizdask.render.layout import SMALLEST_ANNOTATED
from vizdask.store.ownership import refusal, what_was_set_aside
from vizdask.store.receipts import Receipt
from vizdask.store.summaries import publishing_summary, summary_claim

_LONGEST_SIDE = 800
_HEADING = (
    "The last step and the middle of a sweep, with automatic ranges from that frame. "
    f"Statistics of up to {PREVIEW_STEPS} steps."
)


def preview(options: Options, watcher_for: Callable[[Plan], Watcher]) -> tuple[Result, str | None]:
    """The result's `output` is the sheet. With it comes what was moved aside, in words."""
    source = campaign_of(options)
    whole = make_plan(options, source)  # so that it refuses what the real run would
    output, smaller_campaign = whole.output, _cut_down(whole)
    sheet = output.sheet
    if summary_claim(output, sheet) == "foreign" and not options.force:
        raise refusal([sheet], output, "Choose another output folder, or give --force to move it.")
    plan = make_plan(replace(options, output=output.preview.root), smaller_campaign, output)
    if plan.clearance.lost:  # the sheet shows the same steps as its frames
        Receipt(output.summaries, output).amend(sheet, unique=True)
    plan.graph.notes[:] = whole.notes
    result = execute(plan, watcher_for(plan))
    remove(plan.output.set_aside.parent)
    if result.state != "interrupted":
        frames = [
            (" / ".join(each.key), _frame(each)) for each in plan.outputs if _has_picture(each)
        ]
        with publishing_summary(output, sheet) as temporary:
            contact_sheet(_HEADING, frames, smaller_campaign.campaign.size).save(temporary, "PNG")
    return replace(result, output=sheet), what_was_set_aside(output)


def _has_picture(output: Output) -> bool:
    return bool(output.chunks) or any(file.suffix == ".png" for file in output.figures)


def _frame(output: Output) -> Path | None:
    if plots := [file for file in output.figures if file.suffix == ".png"]:
        return plots[0] if plots[0].exists() else None
    files = output.chunks[0].aimed()
    look = files.movie.look(files.movie.ranges.settled())
    return None if files.missing(look) else files.file(files.frames[0], "png")


def _cut_down(whole: Plan) -> CampaignFile:
    source, campaign = whole.source, whole.source.campaign
    unread = {batch.view for task in whole.tasks for batch, _ in task.writes}
    views = ((name, view) for name, view in campaign.views.items() if not view.command)
    drawn = {name: _shorter(view) if name in unread else view for name, view in views}
    if not drawn:
        raise source.place("views").error("commands have no preview. Use 'vizdask run'.")
    least = max(small / side for small, side in zip(SMALLEST_ANNOTATED, campaign.size, strict=True))
    scale = min(max(_LONGEST_SIDE / max(campaign.size), least), 1)
    size = tuple(round(side * scale) for side in campaign.size)
    smaller = campaign.model_copy(update={"size": size, "formats": ("png",), "views": drawn})
    return replace(source, campaign=smaller, is_preview=True)


def _shorter(view: View) -> View:
    """A sweep keeps its ends, which the camera fits."""
    return view.model_copy(
        update={"sweep": view.sweep and view.sweep.model_copy(update={"frames": 3})}
    )
