"""Which folders of a case hold which steps and ranks."""
