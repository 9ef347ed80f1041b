# wake.pvsm was saved on the round pillar, showing p. Here it draws the square one. Needs pvbatch.
case: ../cases/variant
size: [960, 540]
formats: [mp4, png]
fps: 8

variables:
  p:  {}
  U:  {range: [0, 1.6], cmap: "maps.json#Ember", label: Speed}
  Cp: {expr: p / 0.5, range: [-2, 2]}

views:
  state:  {paraview: {state: wake.pvsm}}
  script: {paraview: {script: animate.py}, variables: [U]}
  # ParaView's camera and colour map, without ParaView:
  own:    {slice: {z: 1.01}, camera: wake.pvcc, variables: [U]}
