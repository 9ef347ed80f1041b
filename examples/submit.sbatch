#!/bin/bash
# Runs a campaign on the nodes of this job, on any partition:
#
#   sbatch --partition od_a100 --gres gpu:1 examples/submit.sbatch examples
#   sbatch --partition od_b6000 --gres gpu:2 --nodes 2 examples/submit.sbatch examples
#
# Further arguments go to `vizdask run`.
#SBATCH --job-name=vizdask
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --output=vizdask-%j.log

unset VIZDASK_PARTITION SBATCH_PARTITION  # they would win over this allocation
exec vizdask run "$@"
