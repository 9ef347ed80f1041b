node: {cpus: 8, memory: 100GB}
stages: {base: {memory: auto}, heavy: {memory: 60GB}}
memory_request: none
container: {image: "vizdask:1", runtime: docker}
paraview: {display: inherit}
