# The keys of docs/paraview.md in the release.
case: runs/variant
formats: [mp4, png]
variables:
  p: {}
  U: {range: [0, 50], cmap: "maps.json#Ember", label: Speed}
  meanp: {mean: p}
views:
  wake: {paraview: {state: wake.pvsm, readers: [variant], allow_blank: true, ignore: [harmless]}}
  lines:
    paraview:
      script: animate.py
      arguments: ["{case}", "{case_file}", "{case_type}", "{variable}", "{output}", "{times}",
                  "{positions}", "{size}"]
    variables: [U]
