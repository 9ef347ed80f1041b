"""Results that VTK reads. Nothing here imports VTK until a file is read."""
