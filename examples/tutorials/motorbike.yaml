# Half of OpenFOAM's motorBike, as make-motorbike solves it: vizdask run motorbike.yaml --case DIR
case: motorBike
mirror: y
variables:
  Cp: {expr: p / 200, range: [-1.2, 1]}
  Q:  {expr: qcriterion(U)}
views:
  hero:
    layers:
      - {surface: motorBikeGroup, color: Cp}
      - {iso: {Q: 500}, color: U, opacity: 0.4, clip: {x: [1.1, 4]}}
      - {streamlines: U, seeds: {from: [-0.6, 0.06, 0.2], to: [-0.6, 0.06, 1.3], count: 12}, color: white}
    floor: true
    camera: {orbit: 360}
