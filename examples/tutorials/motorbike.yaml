# Half of OpenFOAM's motorBike, as make-motorbike solves it: vizdask run motorbike.yaml --case DIR
case: motorBike
mirror: y
variables:
  Cp: {expr: p / 200, range: [-1, 1]}
  Q:  {expr: qcriterion(U)}
views:
  hero:
    layers:
      - {surface: motorBikeGroup, color: Cp}
      - {iso: {Q: 400}, color: U, opacity: 0.35, clip: {x: [1.3, 9], z: [0.1, 2]}}
      - {streamlines: U, seeds: {from: [-0.6, 0.08, 0.15], to: [-0.6, 0.08, 1.2], count: 9}, color: white}
    floor: true
    camera: {orbit: 45}
