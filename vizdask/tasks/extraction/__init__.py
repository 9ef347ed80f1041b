"""From the case to the store: index a mesh, compile geometry, extract values."""
