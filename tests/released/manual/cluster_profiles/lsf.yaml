scheduler: lsf
partition: gpu
node: {cpus: 48, memory: 768GB, gpus: 2}
stages: {base: {memory: 230GB}, heavy: {memory: 350GB}}
account: aero
project: wings
qos: night
