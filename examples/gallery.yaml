# Every kind of view and variable that needs no ParaView: vizdask run examples/gallery.yaml
case: cases/variant
baseline: cases/baseline
output: vizdask-out/gallery
formats: [mp4, png]
fps: 8

cameras:
  ahead: {position: [-6, -8, 7], target: [1.2, 0, 0.3], projection: perspective, angle: 25}
  above: {position: [-3, -9, 8], target: [3, 0, 0.9], height: 5.6}

variables:
  U:       {range: [0, 1.6], cmap: viridis, label: Speed}
  Ux:      {expr: U.x, range: [-0.5, 1.8], cmap: fast, label: Streamwise velocity}
  Cp:      {expr: p / 0.5, range: [-2, 2], label: Pressure coefficient}
  flow:    {lic: U, percentile: [1, 99], cmap: fast}
  shear:   {lic: wallShearStress, range: [0, 0.04], cmap: fast, label: Wall shear stress}
  isobars: {expr: Cp, range: [-2.5, 1.5], bands: 16, lines: 15, label: Pressure coefficient}
  swirl:   {expr: abs(Q), scale: log, range: [0.001, 10], cmap: magma, label: "|Q|"}
  meanU:   {mean: U}
  wake:    {lic: meanU, cmap: fast}
  shaking: {std: Cp, cmap: inferno}
  meanCp:  {mean: Cp}
  dMeanCp: {delta: meanCp}
  both:    {compare: Cp}
  spin:    {expr: curl(U).z, range: [-4, 4], label: Vorticity, units: 1/s}

views:
  slice:
    slice: {z: 1.01}
    region: {x: [-2.5, 8.5], y: [-2.5, 2.5]}
    variables: [U, flow, isobars, swirl, wake, shaking, dMeanCp]
  near:
    slice: {z: 1.01}
    region: {x: [-1.5, 3], y: [-3, 3]}
    variables: [both]
  skin:
    surface: [body, floor]
    camera: ahead
    variables: [Cp, shear, dMeanCp]
  low:
    slice: {z: 0.5}
    body: body
    camera: ahead
    variables: [U]
  cores:
    iso: {Q: 0.25}
    body: body
    camera: above
    variables: [Ux]
  through:
    sweep: {x: [-1.5, 7], frames: 35}
    body: [body, floor]
    camera: {position: [12, -9, 7], target: [2.5, 0, 0.6], height: 7.5}
    variables: [meanU]
  stations:
    slice: {x: [1.5, 3, 4.5, 6]}
    only: mag(U) < 0.95
    clip: {y: [-2, 2]}
    body: body
    camera: above
    variables: [U]
  mesh:
    slice: {z: 1.01}
    region: {x: [-1.5, 3], y: [-1.2, 1.2]}
    outline: body
    edges: true
    variables: [spin]
  twin:
    surface: body
    mirror: z
    camera: {position: [-6, -8, 4], target: [0, 0, 0], height: 5}
    variables: [Cp]
  hero:
    layers:
      - {surface: body, body: body, color: Cp}
      - {iso: {Q: 0.25}, color: U, opacity: 0.5, clip: {x: [0.6, 9]}}
      - {streamlines: U, seeds: {from: [-2, -1, 0.6], to: [-2, 1, 0.6], count: 16}, color: white}
    floor: true
    camera: {orbit: 40}
  lines:
    streamlines: U
    seeds: {from: [-1.5, -0.7, 0.3], to: [-1.5, 0.7, 1.7], count: 50}
    body: body
    camera: above
    variables: [U]
  dirs:
    slice: {z: 1.01}
    arrows: U
    region: {x: [-1.5, 4.5], y: [-1.5, 1.5]}
    variables: [Cp]
  smoke:
    volume: {opacity: [[0.4, 3], [0.85, 0]]}
    clip: {z: [0.4, 2]}
    body: body
    floor: true
    camera: above
    variables: [U]
