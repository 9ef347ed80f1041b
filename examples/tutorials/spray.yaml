# OpenFOAM's tutorial lagrangian/sprayFoam/aachenBomb: vizdask run spray.yaml --case DIR
case: aachenBomb
variables:
  speed:  {expr: mag(U), cmap: fast, label: Speed of the drops, units: m/s}
views:
  spray:
    layers:
      - {particles: sprayCloud, radius: 3 * d, color: speed}
      - {iso: {C7H16: 0.05}, color: lightblue, opacity: 0.3}
    camera: {direction: [0.3, 0.25, 1], up: [1, 0, 0], projection: perspective}
