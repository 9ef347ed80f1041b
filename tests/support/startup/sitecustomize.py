"""On PYTHONPATH for every Python that a test starts, such as the Dask workers of a job."""

import atexit
import gc

# Their imports and their exit would spend a quarter of their time looking for garbage.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
