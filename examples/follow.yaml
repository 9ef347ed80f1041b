# For solve-and-follow. With fixed ranges, no frame is drawn again when the solver ends.
output: vizdask-out/followed
formats: [mp4, png]
variables:
  U:  {range: [0, 1.6], cmap: viridis, label: Speed}
  Cp: {expr: p / 0.5, range: [-2, 2], label: Pressure coefficient}
views:
  mid: {slice: {z: 1.01}}
