#!/bin/bash
# In the guest: run an MPI job on every split of 2 to 8 cores over the two sockets.
set -u
mkdir -p /run/slurm/{state,spool}
cd /run/slurm || exit
cp -r /mnt/stage .
export SLURM_CONF=$PWD/slurm.conf OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mount -t tmpfs cgroups /sys/fs/cgroup
for controller in cpuset freezer cpu,cpuacct memory devices; do
  mount --mkdir -t cgroup -o $controller cgroup /sys/fs/cgroup/$controller
done
(umask 077 && head -c 128 /dev/urandom >key)
munged --force --key-file="$PWD/key" --socket="$PWD/munge" --pid-file=/dev/null --log-file="$PWD/munged.log" --seed-file="$PWD/seed"

printf 'CgroupPlugin=cgroup/v1\nConstrainCores=yes\n' >cgroup.conf
echo "optional $PWD/stage/lib/slurm/spank_sgate.so rules=rules.conf" >plugstack.conf
printf 'Partition=%s\n' 'socket Layout=socket' 'balanced Layout=balanced' 'mapping MpiMapping=auto' >rules.conf
cat >slurm.conf <<CONF
ClusterName=guest
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
PluginDir=/usr/lib/x86_64-linux-gnu/slurm-wlm:$PWD/stage/lib/slurm
JobSubmitPlugins=sgate
MailProg=/bin/true
MpiDefault=none
MessageTimeout=90
ReturnToService=2
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=1
PartitionName=DEFAULT Nodes=n1
PartitionName=plain Default=YES
PartitionName=socket
PartitionName=balanced
PartitionName=mapping
CONF
slurmctld -i
unshare --uts sh -c 'hostname n1; slurmd -N n1' # or mpirun takes n1 for another machine

# A job of its own holds each core that the next job is not to get.
holders=()
hold_all() {
  local job core
  while [ ${#holders[@]} -lt 8 ]; do
    job=$(salloc --no-shell -n 1 2>&1 | sed -n 's/.*Granted job allocation //p')
    core=$(scontrol -d show job "$job" | sed -n 's/.*CPU_IDs=\([0-9]*\).*/\1/p')
    holders[core]=$job
  done
}

# free_cores FIRST SECOND: leave that many cores free on each socket.
free_cores() {
  local core
  hold_all
  for core in $(seq 0 $(($1 - 1))) $(seq 4 $(($2 + 3))); do
    scancel "${holders[core]}"
    unset 'holders[core]'
  done
}

# run PARTITION RANKS: one job, which adds a line to the results for each mpirun.
run() {
  rm -f finished
  sbatch -Q -p "$1" -N 1 --ntasks-per-node="$2" -o /mnt/results --open-mode=append /mnt/job.sh
  until [ -e finished ]; do sleep 0.2; done
}

for first in 0 1 2 3 4; do
  for second in 0 1 2 3 4; do
    [ $((first + second)) -ge 2 ] || continue
    free_cores $first $second
    run plain $((first + second))
    run mapping $((first + second))
  done
done

# Without Layout, four tasks would get one core of the first socket and three of the second.
free_cores 1 4
run socket 4
free_cores 2 4
run balanced 4
