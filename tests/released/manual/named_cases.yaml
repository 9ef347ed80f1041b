cases: {low: runs/baseline, high: runs/variant}
baseline: runs/offset
pair: nearest
times: {from: 5}
# Keywords take any letter case, and one value may stand for a list.
formats: PNG
variables:
  dp: {delta: p}
views:
  mid: {slice: {x: 0.1}, interpolate: Flat, variables: dp}
