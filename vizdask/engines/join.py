"""Joining a movie's segments."""

from vizdask.clusters.seat import Context
from vizdask.engines.specs import Join
from vizdask.errors import Place
from vizdask.ownership import publishing
from vizdask.render.video import join_segments


def join(work: Join, context: Context) -> None:
    if not work.why_not_done():
        return
    with publishing(work.target, work.key(), work.open_receipt()) as temporary:
        count = join_segments(work.segments, temporary, work.fps)
        if count != work.frame_count:
            raise Place(work.target).error(
                f"its segments hold {count} frames, not {work.frame_count}. Run with --force."
            )
