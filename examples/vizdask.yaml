# A square pillar (variant) against a round one (baseline), both shedding vortices at Re 500.
case: cases/variant
baseline: cases/baseline
size: [1920, 1080]
fps: 8
constants: {U_inf: 1.0}

variables:
  U:     {range: [0, 1.6], cmap: viridis, label: Speed}
  Cp:    {expr: p / (0.5 * U_inf**2), range: [-2, 1.2], label: Pressure coefficient}
  flow:  {lic: U, range: [0, 1.6], cmap: viridis}
  dCp:   {delta: Cp, cmap: RdBu_r}
  Ux:    {expr: U.x, range: [-0.4, 1.4], cmap: turbo, label: Streamwise velocity}
  shear: {lic: wallShearStress, cmap: plasma, label: Wall shear stress}

views:
  mid:
    slice: {z: 1.01}
    region: {x: [-2.5, 8.5], y: [-2.5, 2.5]}
    variables: [U, Cp, flow, dCp]
  skin:
    surface: [body, floor]
    camera: {position: [-6, -8, 7], target: [1, 0, 0.5], projection: perspective, angle: 22}
    variables: [Cp, shear]
  cores:
    iso: {Q: 0.3}
    camera: {position: [-1, -9, 8], target: [3, 0, 1], height: 5}
    variables: [Ux]
