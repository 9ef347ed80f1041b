node: {cpus: 40, memory: 220GiB, assumed: true}
stages: {base: {memory: 40G}, heavy: {memory: 90G}}
reserve: 20GB
memory_request: mem-per-cpu
container:
  image: /sw/other.sif
  runtime: singularity
  binds: [/data, /sw/licences:/licences]
  arguments: [--writable-tmpfs]
  python: /opt/bin/python
paraview: {display: xvfb}
