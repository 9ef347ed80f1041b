"""Joining a movie's segments."""

from vizdask.clusters.worker.slot import Context
from vizdask.errors import Place
from vizdask.outputs.video import join_segments
from vizdask.store.ownership import publishing
from vizdask.tasks.specs import Join


def join(work: Join, context: Context) -> None:
    if not work.why_not_done():
        return
    with publishing(work.target, work.key(), work.open_receipt()) as temporary:
        count = join_segments(work.segments, temporary, work.fps)
        if count != work.frame_count:
            raise Place(work.target).error(
                f"its segments hold {count} frames, not {work.frame_count}. Run with --force."
            )
