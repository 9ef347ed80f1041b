"""From a campaign and profiles to finished outputs."""
