scheduler: local
stages: {base: {memory: 1GB}, heavy: {memory: 1GB}}
paraview: {display: auto}
