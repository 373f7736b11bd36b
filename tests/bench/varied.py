"""A cluster with many node kinds and partitions and a long queue, once with the gate and once without."""
import contextlib
import itertools
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Iterator, NamedTuple

from harness.cluster import Cluster
from harness.site import CLOUD, Site
from harness.tools import call, client_command

from . import meters

USER = "lab1"  # makes the calls, and owns nine in ten of the queued jobs
NODES_PER_KIND = 4
# sockets, cores per socket, threads per core, GPUs
SHAPES = [(2, 16, 1, 0), (2, 16, 2, 0), (2, 8, 1, 0), (2, 12, 2, 0), (2, 24, 1, 0), (2, 32, 2, 0), (2, 64, 1, 0),
          (1, 32, 2, 0), (1, 64, 1, 0), (4, 12, 1, 0), (4, 18, 2, 0), (8, 16, 1, 0), (2, 10, 1, 0), (2, 14, 2, 0),
          (2, 20, 1, 2), (2, 24, 2, 4), (2, 32, 1, 8), (1, 48, 2, 4), (2, 18, 1, 1), (4, 16, 2, 8)]
RACKS = 8
ACCOUNTS = [
    "modify qos normal set MaxTRESPerUser=cpu=20000,gres/gpu=256",
    "add qos strict Flags=DenyOnLimit MaxTRESPerJob=cpu=256,node=8,mem=2T MaxWall=12:00:00",
    "add qos wide MaxTRESPerJob=cpu=8192 MaxTRESPerNode=cpu=96 GrpTRES=node=1000",
    "add qos shared MaxTRESPerUser=cpu=1024,node=32 MaxSubmitJobsPerUser=500000",
    "add account institute GrpTRES=cpu=50000 GrpSubmitJobs=900000",
    "add account lab Parent=institute MaxTRESPerJob=cpu=4096,node=128 MaxWall=7-0",
    "add account course Parent=institute MaxTRESPerJob=cpu=48 GrpTRES=gres/gpu=4",
    "add user lab1,lab2,lab3 Account=lab,course DefaultAccount=lab QOS=normal,strict,wide DefaultQOS=normal"]


@dataclass(frozen=True)
class Scale:
    kinds: int
    partitions: int
    jobs: int
    array_tasks: int

    @staticmethod
    def of(size: float) -> "Scale":
        return Scale(max(len(SHAPES), int(500 * size)), min(200, max(12, int(200 * size))),
                     int(50_000 * size), max(10, int(10_000 * size)))

    @property
    def nodes(self) -> int:
        return self.kinds * NODES_PER_KIND


class Pair(NamedTuple):
    gated: Cluster
    plain: Cluster


def varied_site(scale: Scale) -> Site:
    """Partition p0 is the default and has every node. The others have overlapping ranges of nodes."""
    # With both schedulers off no job starts, so that the two controllers keep the same free nodes.
    conf = [CLOUD.replace("sched_interval=1,bf_interval=1,batch_sched_delay=0", "sched_interval=-1,bf_interval=-1"), """
        MaxJobCount=1000000
        MaxArraySize=100001
        MessageTimeout=100
        SlurmctldDebug=info
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=500
        GresTypes=gpu
        AccountingStorageTRES=gres/gpu"""]
    gres = []
    for kind in range(scale.kinds):
        sockets, cores, threads, gpus = SHAPES[kind % len(SHAPES)]
        names = f"n[{kind * NODES_PER_KIND + 1}-{(kind + 1) * NODES_PER_KIND}]"
        conf.append(f"NodeName={names} Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads} "
                    f"RealMemory={128_000 * (1 + kind % 4) + kind} Features=rack{kind * RACKS // scale.kinds},"
                    f"{'intel' if kind % 2 else 'amd'}" + f" Gres=gpu:{gpus}" * bool(gpus))
        gres += [f"NodeName={names} Name=gpu File=/dev/nvidia[0-{gpus - 1}]\n"] * bool(gpus)
    chance = random.Random(0)
    conf.append("PartitionName=p0 Nodes=ALL Default=YES MaxTime=2-0 DefaultTime=60")
    for number in range(1, scale.partitions):
        count = chance.randint(scale.nodes // 10, scale.nodes)
        first = chance.randint(1, scale.nodes - count + 1)
        limit = chance.choice(["", "", "", "MaxNodes=16", "QOS=shared", "MaxMemPerCPU=4000"])
        conf.append(f"PartitionName=p{number} Nodes=n[{first}-{first + count - 1}] DefaultTime=60 "
                    f"MaxTime={chance.choice(['4:00:00', '1-0', '2-0'])} {limit}")
    return Site("\n".join(conf), ACCOUNTS, gres="".join(gres))


def fill_queue(cluster: Cluster, scale: Scale) -> None:
    """Held jobs, in batches of 100 that differ in partition and size."""
    chance = random.Random(0)
    batches = []
    for user, first in zip(itertools.cycle([USER] * 9 + ["lab3"]), range(0, scale.jobs, 100)):
        tasks = chance.randint(1, 32)
        fields = [f"partition=p{chance.randrange(scale.partitions)}", f"num_tasks={tasks}", f"min_cpus={tasks}",
                  *chance.choice([[], [], ["min_nodes=1", "max_nodes=1"], ["shared=0"], ["pn_min_memory=20000"]])]
        batches.append((min(100, scale.jobs - first), fields, user))
    client_command(0)  # compiles the client before the threads need it
    with ThreadPoolExecutor(3) as pool:
        for calls in pool.map(lambda batch: call(cluster, batch[0], *batch[1], user=batch[2]), batches):
            assert {error for error, _ in calls} == {0}


@contextlib.contextmanager
def varied_pair(scale: Scale) -> Iterator[Pair]:
    """The queue is filled without the gate and copied, as on a cluster where the gate has just been installed."""
    site = varied_site(scale)
    gated = Cluster(site)
    meters.time_all_hooks(gated)
    with gated, Cluster(site, job_submit="", policy=None) as plain:
        fill_queue(plain, scale)
        for cluster in (gated, plain):
            cluster.daemons["slurmctld"].stop()
        # Slurm never rewrites a job's script and environment, so the two can share those files.
        for folder in (plain.dir / "state").glob("hash.*"):
            subprocess.run(["cp", "--archive", "--link", folder, gated.dir / "state"], check=True)
        shutil.copy(plain.dir / "state" / "job_state", gated.dir / "state")

        for cluster in (gated, plain):
            cluster.start_controller()
            assert f"Recovered information about {scale.jobs} jobs" in cluster.log()
        yield Pair(gated, plain)
