"""The scheduler, its keys and its dashboard, and `vizdask.cluster()`."""
