# The plots of docs/how-to/plot-forces.md: vizdask run examples/plots.yaml
case: cases/variant
baseline: cases/baseline
output: vizdask-out/plots

variables:
  p:     {}
  Cp:    {expr: p / 0.5, invert: true}
  force: {expr: 1.2 * p * normal, units: Pa}
views:
  taps: {probes: {near: [3, 0.5, 1], far: [5, 0.5, 1]}, spectrum: true, variables: [p]}
  wake: {line: {from: [3, -2, 1], to: [3, 2, 1]}, variables: [Cp]}
  cp:   {section: {surface: "body*", z: 1.01}, variables: [Cp]}
  drag: {integral: {surface: "body*"}, along: x, variables: [force]}
