cases: [runs/baseline, runs/variant]
baseline: runs/offset
pair: index
times: {to: 3}
variables:
  dp: {delta: p}
