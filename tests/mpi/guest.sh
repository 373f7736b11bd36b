#!/bin/bash
# In the guest: with three cores of the first socket taken, run a 4-task MPI job under each rule.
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
salloc --no-shell -n 3 -m block:block

for partition in plain mapping socket balanced; do
  # shellcheck disable=SC2016  # for the job's shell
  sbatch -p $partition -N 1 --ntasks-per-node=4 -o $partition.out --wrap \
    'grep Cpus_allowed_list /proc/self/status; mpirun.openmpi -np 4 --bind-to socket true; echo rc=$?'
  if [ $partition = balanced ]; then
    sleep 5 # it must wait for a second free core on the first socket
    scancel 1
  fi
  until grep -qs rc= $partition.out; do sleep 1; done
  cat $partition.out
  echo "$partition: $(tr -s '\n\t ' ' ' <$partition.out | grep -oE 'list: \S+|more processes than cpus|rc=.*' | xargs)" >>/mnt/results
done
