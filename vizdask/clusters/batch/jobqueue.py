"""dask-jobqueue, imported without a side effect.

Its import replaces the SIGINT handler with one that exits at once. That would leave our jobs
running after Ctrl-C, and it raises on any thread but the main one.
"""

from unittest import mock

import distributed  # noqa: F401 - so that only dask-jobqueue's own code runs under the patch

with mock.patch("signal.signal"):
    import dask_jobqueue

__all__ = ["dask_jobqueue"]
