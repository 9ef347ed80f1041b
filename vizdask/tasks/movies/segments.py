"""Writing a chunk's segment of the movie, after the frames that it already holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import av

from vizdask._util.files import published, remove, temporary_beside
from vizdask.outputs.video import join_segments, segment_writer
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles, Frame


@contextmanager
def writing_segment(
    files: ChunkFiles, look: str, encoded: int, threads: int
) -> Iterator[Callable[[Frame, av.VideoFrame], None]]:
    """Gives the function that adds the next frame. Its key tells which frames it was given."""
    movie, frames = files.movie, list(files.frames[:encoded])
    with published(files.segment) as draft:
        with segment_writer(draft, movie.size, movie.fps, threads) as encode:

            def add(frame: Frame, picture: av.VideoFrame) -> None:
                frames.append(frame)
                encode(picture)

            yield add
        if encoded:
            new = draft.rename(temporary_beside(files.segment))
            try:
                join_segments([files.segment, new][: 1 + (len(frames) > encoded)], draft, movie.fps)
            finally:
                remove(new)
        key = movie.segment_key(look, Chunk(0, tuple(frames)))
        files.open_receipt().record(files.segment, key, draft)
