# 96 cores and two H200.
scheduler: slurm
node: {cpus: 96, threads_per_core: 1, memory: 2.2TB, gpus: 2}
stages:
  base:  {memory: 175GB, cores: 12, threads: 12}
  heavy: {memory: 350GB, cores: 24, threads: 24}
walltime: "04:00:00"
