"""Which jobs to submit and release, and what becomes of them."""
