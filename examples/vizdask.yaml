# A square pillar (variant) against a round one (baseline), both shedding vortices at Re 500.
case: cases/variant
baseline: cases/baseline
fps: 8
constants: {U_inf: 1.0}

variables:
  U:     {range: [0, 1.6], cmap: viridis, label: Speed}
  Cp:    {expr: p / (0.5 * U_inf**2), range: [-2, 2], label: Pressure coefficient}
  Ux:    {expr: U.x, range: [-0.5, 1.8], cmap: fast, label: Streamwise velocity}
  flow:  {lic: U, range: [0, 1.6], cmap: fast}
  shear: {lic: wallShearStress, range: [0, 0.04], cmap: fast, label: Wall shear stress}
  dCp:   {delta: Cp}

views:
  mid:
    slice: {z: 1.01}
    region: {x: [-2.5, 8.5], y: [-2.5, 2.5]}
    variables: [U, Cp, flow, dCp]
  skin:
    surface: [body, floor]
    camera: {position: [-6, -8, 7], target: [1.2, 0, 0.3], projection: perspective, angle: 25}
    variables: [Cp, shear]
  cores:
    iso: {Q: 0.25}
    camera: {position: [0, -9, 9], target: [3.3, 0, 1], height: 4.6}
    variables: [Ux]
