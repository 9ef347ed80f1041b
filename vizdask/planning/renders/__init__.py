"""The tasks of the views that vizdask draws itself."""
