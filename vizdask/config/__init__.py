"""What users write: campaigns and profiles, checked and with their lines."""
