# The keys of docs/campaigns.md in the release. The test writes the cases, with steps 1 to 8.
version: 1
case: runs/variant
baseline: runs/baseline
parts: [region0]
output: movies
times: {from: 2, to: 7, every: 2}
pair: time
size: [320, 180]
formats: [mp4, png, npy]
fps: 12
annotations: true
timeout: 10min
constants: {U_inf: 30}
stages: {base: {memory: 1GB}, heavy: {memory: auto}}

cameras:
  nose:  {direction: -x, up: [0, 0, 1], projection: parallel, height: 2, zoom: 1.5}
  above: {position: [3, -2, 4], target: [0.5, 0.5, 0.5], projection: perspective, angle: 25}

variables:
  p:       {}
  U:       {range: [0, 50], cmap: viridis_r, label: Speed, units: m/s}
  water:   {field: alpha.water, bands: 8, lines: [0.25, 0.5]}
  Cp:      {expr: p / (0.5 * U_inf**2), percentile: [1, 99], lines: 5, cmap: "maps.json#Ember"}
  energy:  {expr: "dot(U, U) / 2", scale: log, stage: heavy, cmap: maps.json}
  powers:  {expr: "abs(p) + sqrt(p) + exp(-p) + log(p) + log10(p) + sign(p)", scale: linear}
  angles:  {expr: "sin(pi * p) + cos(p) + tan(p) + tanh(p) + asin(R.xy) + acos(R.xy) + atan(p)"}
  choices: {expr: "where(p > 2, min(p, 3), max(p, 1)) + clip(atan2(U.y, U.x), 0, 1)"}
  vectors: {expr: "mag(cross(U, vector(1, 0, p))) + mag(vector(U.x, U.z))"}
  names:   {expr: "alpha.water * mag(grad(p)) + `alpha.water` + 'p' + Cp"}
  flow:    {lic: U, color: p}
  dCp:     {delta: Cp}
  both:    {compare: p, delta_range: [-1, 1], delta_cmap: turbo}
  M:       {mean: U}
  rmsp:    {rms: p}
  stdp:    {std: p}
  minp:    {min: p}
  maxp:    {max: p}
  uv:      {expr: (U.x - M.x) * (U.y - M.y)}
  stress:  {mean: uv}
  change:  {delta: stress}
  streaks: {lic: M, stage: base}

views:
  mid: {slice: {z: 0.4}, region: {x: [0, 1], y: [0.2, 0.8]}, panels: rows, title: Through the body}
  oblique: {slice: {origin: [0, 0, 0.6], normal: [0, 1, 1]}, interpolate: flat, variables: [p]}
  along: {sweep: {x: [0.1, 0.9]}, interpolate: smooth, variables: [p, M]}
  across:
    sweep: {from: [0.1, 0.1, 0.5], to: [0.9, 0.9, 0.5], normal: [1, 0, 0], frames: 5, time: 4}
    variables: [U]
  skin: {surface: ["bod*"], camera: nose, tolerance: 0.01, variables: [Cp, dCp]}
  walls: {surface: [wall, zmin], camera: top, panels: columns, variables: [both]}
  cores: {iso: {p: 5}, body: [body], camera: above, variables: [U]}
  saved: {slice: {y: 0.4}, camera: wake.pvcc, variables: [p]}
  inline: {surface: body, camera: {direction: iso, zoom: 2}, variables: [p]}
  stats:
    command: [sh, -c, "true", "{variable}", "{view}", "{case}", "{baseline}", "{output}"]
    variables: [p, U]
