"""The tasks of tables and plots: of what is sampled from the store, and of histories."""
