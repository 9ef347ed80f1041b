# OpenFOAM's tutorial lagrangian/sprayFoam/aachenBomb: vizdask run spray.yaml --case DIR
case: aachenBomb
variables:
  speed:  {expr: mag(U), cmap: fast, label: Speed of the drops, units: m/s}
  vapour: {field: C7H16, range: [0, 0.15], cmap: bone, label: Fuel vapour}
views:
  spray:
    layers:
      - {particles: sprayCloud, radius: 1.5 * d + 3e-5, color: speed}
      - {volume: {opacity: [[0.01, 0], [0.15, 150]]}, color: vapour}
    clip: {x: [-0.004, 0.004], y: [0.082, 0.1], z: [-0.004, 0.004]}
    background: "#101418"
    camera: {direction: [0.2, 0.15, 1], up: [1, 0, 0], projection: perspective, zoom: 1.25}
