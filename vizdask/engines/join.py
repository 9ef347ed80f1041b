"""Joining a movie's segments."""

from vizdask.clusters.seat import Context
from vizdask.engines.receipts import Receipt
from vizdask.engines.specs import Join
from vizdask.errors import Place
from vizdask.files import published
from vizdask.render.video import join_segments


def join(work: Join, context: Context) -> None:
    if not work.why_not_done():
        return
    with published(work.target) as temporary:
        count = join_segments(work.segments, temporary, work.fps)
        if count != work.frame_count:
            raise Place(work.target).error(
                f"its segments hold {count} frames, not {work.frame_count}. Run with --force."
            )
    Receipt(work.receipt, work.root).record(work.target, work.key())
