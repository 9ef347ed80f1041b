"""From a campaign and profiles to tasks and pools. It writes and submits nothing."""
