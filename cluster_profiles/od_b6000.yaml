# 48 cores with two threads each, and two RTX PRO 6000.
scheduler: slurm
node: {cpus: 96, threads_per_core: 2, memory: 768GB, gpus: 2}
stages:
  base:  {memory: 230GB, cores: 32, threads: 16}
  heavy: {memory: 350GB, cores: 48, threads: 24}
walltime: "04:00:00"
