"""Pinning each worker to a GPU, and finding that GPU in EGL."""
