"""What users see of a plan and a run."""
