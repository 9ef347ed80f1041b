"""A campaign under seeded faults on a private Slurm, against the same campaign run in peace."""
