# OpenFOAM's tutorial multiphase/interFoam/laminar/damBreakWithObstacle: vizdask run dambreak.yaml --case DIR
case: damBreakWithObstacle
views:
  water:
    layers:
      - {iso: {alpha.water: 0.5}, color: "#3d9be9", opacity: 0.7}
      - {surface: walls, only: alpha.water > 0.5, color: "#3d9be9", opacity: 0.5}
      - {surface: walls, clip: {x: [0.3, 0.7], y: [0.3, 0.7], z: [0.001, 0.3]}, color: tan}
    floor: true
    camera: {direction: [0.5, 1, 0.65], projection: perspective}
