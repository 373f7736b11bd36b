#!/bin/bash
# Prints a line for each mpirun: partition, cores on each socket, Open MPI's version, binding, result.
cores=$(python3 -Sc 'import os; own = os.sched_getaffinity(0); low = sum(c < 4 for c in own); print(f"{low}+{len(own) - low}")')
for mpirun in 4:mpirun.openmpi "5:$(cat /mnt/openmpi5)/bin/mpirun"; do
  for binding in "" socket core; do
    result=failed
    { timeout 120 "${mpirun#*:}" -np "$SLURM_NTASKS" ${binding:+--bind-to "$binding"} true; } >output 2>&1 && result=ok
    echo "$SLURM_JOB_PARTITION $cores ${mpirun%%:*} ${binding:-default} $result $(tr -s '\n -' ' ' <output | head -c 160)"
  done
done
touch finished
