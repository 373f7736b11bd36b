"""What Slurm gave a job, read from `scontrol -d show job`."""
import re
from typing import NamedTuple, Optional, Sequence

from harness.cluster import Cluster
from harness.placement import hosts, numbers

from .sites import GeneratedSite


class Share(NamedTuple):
    """What a job has on one node."""
    cores: int
    sockets: int
    memory: int  # 0 where Slurm does not count memory
    gpus: int
    fills: bool


class Part(NamedTuple):
    """A job, a component of one, or a task of an array."""
    shares: Sequence[Share]
    minutes: float
    nodes: int  # A node that only a feature count brings may have no CPU of the job, and so no share.


class Allocation(NamedTuple):
    """Nodes and physical cores add up over a heterogeneous job. Of an array they are the largest task's."""
    nodes: int
    cores: int
    tres: str  # of the first component or task
    node_list: str
    parts: Sequence[Part] = ()

    def __str__(self) -> str:
        return f"{self.nodes} nodes and {self.cores} cores on {self.node_list} ({self.tres})"


def _share(site: GeneratedSite, node: str, cpus: str, memory: str, gres: str) -> Share:
    kind = site.kind_of(node)
    # CPU_IDs numbers the threads of a core consecutively, and the cores of a socket.
    cores = {cpu // kind.threads for cpu in numbers(cpus)}
    gpus = sum(int(count or counted) for count, counted in re.findall(
        r"(?:^|,)gpu(?::[a-zA-Z]\w*)?(?::(\d+)|\(CNT:(\d+))", gres))
    # Under CR_Socket, CPU_IDs at times includes specialised cores, on which no job runs.
    usable = kind.node_cores - site.specialised.get(node, 0)
    count = min(len(cores), usable) if "CR_Socket" in site.site.conf else len(cores)
    return Share(count, len({core // kind.cores for core in cores}), int(memory), gpus, len(cores) >= usable)


def _minutes(text: str) -> float:
    if not (time := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", text)):
        return float("inf")
    return int(time[1] or 0) * 1440 + int(time[2]) * 60 + int(time[3])


def of_record(site: GeneratedSite, record: str) -> Optional[Allocation]:
    shares = [_share(site, node, *rest) for hostlist, *rest in re.findall(
        r" Nodes=(\S+) CPU_IDs=(\S+) Mem=(\d+) GRES=(\S*)", record) for node in hosts(hostlist)]
    if not shares:
        return None
    # Under select/linear a job has whole nodes, and its record names no GPU. It counts those that it asks for.
    if "linear" in site.traits and (asked := re.search(r" TresPerNode=\S*\bgpu(?::[a-zA-Z]\w*)?[:=](\d+)", record)):
        shares = [share._replace(gpus=int(asked[1])) for share in shares]
    node_list = re.findall(r" NodeList=(\S*)", record)[0]
    nodes = len(hosts(node_list))
    return Allocation(nodes, sum(share.cores for share in shares),
                      re.findall(r" (?:Alloc)?TRES=(\S*)", record)[0], node_list,
                      [Part(shares, _minutes(re.findall(r" TimeLimit=(\S*)", record)[0]), nodes)])


def read_allocation(cluster: Cluster, site: GeneratedSite, job: int) -> Optional[Allocation]:
    text = cluster.admin(f"scontrol -d show job {job}")
    parts = list(filter(None, (of_record(site, record) for record in text.split("\n\n"))))
    if not parts:
        return None
    total = sum if " HetJobId=" in text else max
    return Allocation(total(part.nodes for part in parts), total(part.cores for part in parts), parts[0].tres,
                      " and ".join(part.node_list for part in parts), [part.parts[0] for part in parts])
