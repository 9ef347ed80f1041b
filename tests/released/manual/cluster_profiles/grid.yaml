scheduler: sge
partition: gpu.q
node: {cpus: 96, threads_per_core: 2, memory: 768GB, gpus: 2}
stages: {base: {memory: 230GB}, heavy: {memory: 350GB}}
account: aero
project: wings
qos: night
directives: [-w n]
grid_engine:
  parallel_environment: threads
  memory_resource: m_mem_free
  memory_per: job
  gpu_resource: cuda
  rsmap: false
