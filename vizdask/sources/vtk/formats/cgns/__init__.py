"""CGNS. VTK reads the meshes and fields; which of them make up a step is decided here."""
