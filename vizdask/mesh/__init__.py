"""Cutting meshes and interpolating on them, across the seams between pieces."""
