"""What any program needs. Nothing here knows of vizdask's work."""
