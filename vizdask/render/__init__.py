"""From meshes and fields to pictures. Nothing here knows of Dask or Slurm."""
