# One A100. Its cores and memory are not known: Slurm's figures replace these when it answers.
scheduler: slurm
node: {cpus: 48, memory: 512GB, gpus: 1, assumed: true}
stages:
  base:  {memory: 230GB}
  heavy: {memory: 350GB}
walltime: "04:00:00"
