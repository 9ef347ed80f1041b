# The keys of docs/clusters.md and docs/sites.md in the release.
version: 1
scheduler: slurm
partition: gpu
node: {cpus: 96, threads_per_core: 2, memory: 768GB, gpus: 2, assumed: false}
stages:
  base:  {memory: 230GB, cores: 32, threads: 16}
  heavy: {memory: 350GB}
walltime: "02:30:00"
reserve: 5%
max_nodes: 7
patience: 2min
account: aero
qos: night
project: wings
interface: lo
setup: [module load python]
directives: [--constraint=ib]
memory_request: mem
gpu_slots: 2
readers: 16
scratch: /local/$USER
container: /sw/vizdask.sif
paraview:
  pvbatch: /sw/paraview/bin/pvbatch
  arguments: [--no-mpi]
  setup: [module load paraview/5.13-egl]
  container: [apptainer, exec, --nv, /sw/paraview.sif]
  display: none
