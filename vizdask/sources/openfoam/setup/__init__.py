"""How a case is set up: its dictionaries, its boundary conditions and the shape of its patches.

This is read on a login node, so the work is bounded whatever the size of the mesh.
"""
