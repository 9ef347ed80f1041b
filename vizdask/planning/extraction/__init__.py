"""Which extracts a campaign wants, which of those the store lacks, and the tasks for them."""
