"""Plans, results and progress, in the terminal."""
