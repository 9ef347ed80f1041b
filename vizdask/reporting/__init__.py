"""What a run has done, from its event log: the record and every display."""
