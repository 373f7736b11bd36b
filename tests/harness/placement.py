"""Where Slurm puts jobs on a cluster whose nodes are partly taken."""
import random
import re
from dataclasses import dataclass
from typing import Any, Iterator, Optional, Sequence

from .cluster import Cluster, slurm_version
from .daemon import wait_for
from .site import Site

# Each user has one layout, so that all three meet the same states of the cluster.
USERS = {"plain": "lab1", "balanced": "lab2", "socket": "lab3"}
RULES = "User=lab2 Layout=balanced\nUser=lab3 Layout=socket\n"


@dataclass(frozen=True)
class Node:
    sockets: int
    cores: int
    threads: int = 1
    gpus: int = 0


def site_of(nodes: Sequence[Node], settings: str = "SelectTypeParameters=CR_Core_Memory") -> Site:
    conf, gres = [settings, "DefMemPerCPU=100", "GresTypes=gpu"], []
    for index, node in enumerate(nodes):
        conf.append(f"NodeName=n{index} NodeHostname=localhost NodeAddr=127.0.0.1 Port={{port}} "
                    f"Sockets={node.sockets} CoresPerSocket={node.cores} RealMemory=64000 "
                    f"ThreadsPerCore={node.threads}" + f" Gres=gpu:{node.gpus}" * bool(node.gpus))
        # Any character device will do, as no job opens it.
        gres += [f"NodeName=n{index} Name=gpu File=/dev/{device}\n"
                 for device in ("null", "zero", "full", "random")[:node.gpus]]
    conf.append("PartitionName=main Nodes=ALL Default=YES")
    return Site("\n".join(conf), gres="".join(gres), slurmds=[f"n{n}" for n in range(len(nodes))])


def allocate(cluster: Cluster, arguments: str, user: str) -> Optional[int]:
    result = cluster.run(f"salloc --no-shell --immediate {arguments}", user)
    granted = re.search(r"Granted job allocation (\d+)", result.stderr)
    return int(granted[1]) if granted else None


def release(cluster: Cluster, jobs: Sequence[int]) -> None:
    if jobs:
        cluster.admin(["scancel", *map(str, jobs)])
        wait_for(lambda: not cluster.queue(options="-t CG"), "jobs to end")


def numbers(ranges: str) -> list[int]:
    ends = [piece.split("-") for piece in ranges.split(",")]
    return [n for pair in ends for n in range(int(pair[0]), int(pair[-1]) + 1)]


def hosts(hostlist: str) -> list[str]:
    names = []
    for prefix, ranges, single in re.findall(r"([a-z]+)(?:\[([\d,-]+)\]|(\d+))", hostlist):
        names += [f"{prefix}{number}" for number in numbers(ranges or single)]
    return names


def started(cluster: Cluster, arguments: str, user: str = "lab1") -> dict[str, Any]:
    """The job's record once it runs, with the CPU numbers and the memory of each node. It is then cancelled."""
    job = cluster.submit(arguments, user)
    cluster.wait_started(job)
    record = cluster.admin(f"scontrol -d show job {job}")
    cluster.admin(f"scancel {job}")
    nodes = [share for names, *share in re.findall(r" Nodes=(\S+) CPU_IDs=(\S+) Mem=(\d+)", record)
             for _ in hosts(names)]
    return dict(re.findall(r"(\S+?)=(\S*)", record), cpus=[numbers(cpus) for cpus, _ in nodes],
                memory=[int(memory) for _, memory in nodes])


def shares(cluster: Cluster, nodes: Sequence[Node], job: int) -> list[list[int]]:
    """For each of the job's nodes, its cores on each socket that it has any of."""
    result = []
    details = cluster.admin(f"scontrol -d show job {job}")
    for names, cpus in re.findall(r" Nodes=n\[?([\d,-]+)\]? CPU_IDs=(\S+)", details):
        for node in (nodes[index] for index in numbers(names)):
            sockets = [core // node.cores for core in {cpu // node.threads for cpu in numbers(cpus)}]
            result.append([sockets.count(socket) for socket in sorted(set(sockets))])
    return result


def is_fatal(cores: Sequence[int]) -> bool:
    """mpirun --bind-to socket deals one rank for each core to the sockets in turn."""
    ranks = sum(cores)
    return any(len(range(turn, ranks, len(cores))) > share for turn, share in enumerate(cores))


def pads() -> bool:
    """Whether this Slurm can give a job more CPUs than its tasks need."""
    return not (24, 11, 1) <= slurm_version() < (25, 11)


def reserved_cores(nodes: str, count: int, cores: int) -> str:
    """scontrol's words for so many cores on each of `count` nodes. 23.11 can reserve only a total."""
    if slurm_version() >= (24, 5):
        return f"Nodes={nodes} TRESPerNode=cpu={cores}"
    return f"Nodes={nodes} CoreCnt={cores * count if slurm_version() >= (23, 11) else ','.join([str(cores)] * count)}"


def reserve_cores(cluster: Cluster, name: str, user: str, nodes: str, cores: int) -> None:
    """Reserves so many cores on each node. 23.11 fills one node after another, so it is left no other cores."""
    create = "scontrol create reservation StartTime=now Duration=infinite"
    filled = hosts(nodes) if slurm_version()[:2] == (23, 11) else []
    for node in filled:
        record = dict(re.findall(r"(\S+?)=(\S*)", cluster.admin(f"scontrol show node {node}")))
        rest = int(record["Sockets"]) * int(record["CoresPerSocket"]) - cores
        cluster.admin(f"{create} ReservationName=rest_of_{node} Users=root Nodes={node} CoreCnt={rest}")
    cluster.admin(f"{create} ReservationName={name} Users={user} {reserved_cores(nodes, len(hosts(nodes)), cores)}")
    for node in filled:
        cluster.admin(f"scontrol delete ReservationName=rest_of_{node}")


def is_even(cores: Sequence[int]) -> bool:
    return len(set(cores)) == 1


def keeps_layout(cores: Sequence[int]) -> bool:
    """Layout promises equal shares, or, where Slurm cannot pad a job, shares that mpirun can bind to."""
    return is_even(cores) if pads() else not is_fatal(cores)


def fragmented_states(cluster: Cluster, nodes: Sequence[Node], seed: int, states: int) -> Iterator[None]:
    """Each step ends some of root's odd-sized jobs and starts others."""
    chance = random.Random(seed)
    total = sum(node.sockets * node.cores for node in nodes)
    fillers: dict[int, int] = {}
    for _ in range(states):
        ended = chance.sample(sorted(fillers), min(len(fillers), 2))
        release(cluster, ended)
        fillers = {job: cores for job, cores in fillers.items() if job not in ended}
        target = total * chance.uniform(0.25, 0.7)
        for _ in range(12):
            if sum(fillers.values()) >= target:
                break
            index, cores = chance.randrange(len(nodes)), chance.choice([1, 1, 3, 3, 5, 7])
            order = chance.choice(["block", "block", "cyclic"])
            job = allocate(cluster, f"-w n{index} -N 1 -n {cores} --ntasks-per-core=1 -m block:{order}", "root")
            if job:
                fillers[job] = cores
        yield


SHAPES = [f"-n {n}" for n in (3, 4, 4, 4, 5, 6, 7, 8, 8, 9, 11, 12, 18)] + [
    "-n 4 -c 2", "-n 3 -c 2", "-n 2 -c 3", "-n 3 -c 4", "-c 5", "-c 10", "-N 2 -n 7", "-N 1-2 -n 6",
    "-N 2 --ntasks-per-node=3", "-n 4 --mincpus=6", "-n 4 --hint=nomultithread", "-n 6 -m block:block",
    "-n 4 --ntasks-per-socket=3", "-n 3 --mem-per-cpu=1500", "-n 2 --mem=5000"]
GPU_SHAPES = ["-n 4 --gres=gpu:1", "-n 3 --gpus=1", "-n 2 --gpus-per-task=1 -c 2", "--gpus=1 --cpus-per-gpu=6"]


def place(cluster: Cluster, nodes: Sequence[Node], shape: str, layout: str) -> Optional[list[list[int]]]:
    job = allocate(cluster, shape, USERS[layout])
    if job is None:
        return None
    result = shares(cluster, nodes, job)
    release(cluster, [job])
    if not result:
        raise RuntimeError(f"scontrol showed no CPU_IDs for job {job} ({shape})")
    return result


# name: nodes, and settings of slurm.conf
HARDWARE = {
    "two sockets": ([Node(2, 8), Node(2, 8)], "SelectTypeParameters=CR_Core_Memory\nMaxMemPerCPU=1000"),
    "threads": ([Node(2, 6, 2), Node(2, 6, 2)], "SelectTypeParameters=CR_Core_Memory"),
    "task per core": ([Node(2, 8, 2), Node(2, 8, 2)], "SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE"),
    "block by default": ([Node(2, 8), Node(2, 8)], "SelectTypeParameters=CR_Core_Memory,CR_CORE_DEFAULT_DIST_BLOCK"),
    "CPUs, not cores": ([Node(2, 8), Node(2, 8)], "SelectTypeParameters=CR_CPU_Memory"),
    "mixed, with GPUs": ([Node(4, 4, 1, 2), Node(2, 8, 1, 2), Node(2, 4, 2)], "SelectTypeParameters=CR_Core_Memory"),
}


def placements(cluster: Cluster, nodes: Sequence[Node], seed: int, layouts: Sequence[str],
               states: int) -> Iterator[tuple[str, str, list[list[int]]]]:
    """The jobs that were placed. In each state, three shapes are offered under each layout."""
    chance = random.Random(seed)
    shapes = SHAPES + GPU_SHAPES * 2 * any(node.gpus for node in nodes)
    for _ in fragmented_states(cluster, nodes, seed, states):
        for shape in chance.sample(shapes, 3):
            for layout in layouts:
                if (result := place(cluster, nodes, shape, layout)) is not None:
                    yield layout, shape, result
