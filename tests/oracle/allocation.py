"""What Slurm gave a job, read from `scontrol -d show job`."""
import re
from typing import NamedTuple, Optional

from harness.cluster import Cluster
from harness.placement import numbers

from .sites import GeneratedSite


class Allocation(NamedTuple):
    """Nodes and physical cores add up over a heterogeneous job. Of an array they are the largest task's."""
    nodes: int
    cores: int
    tres: str  # of the first component or task
    node_list: str

    def __str__(self) -> str:
        return f"{self.nodes} nodes and {self.cores} cores on {self.node_list} ({self.tres})"


def hosts(hostlist: str) -> list[str]:
    names = []
    for prefix, ranges, single in re.findall(r"([a-z]+)(?:\[([\d,-]+)\]|(\d+))", hostlist):
        names += [f"{prefix}{number}" for number in numbers(ranges or single)]
    return names


def of_record(site: GeneratedSite, record: str) -> Optional[Allocation]:
    shares = [(node, cpus) for hostlist, cpus in re.findall(r" Nodes=(\S+) CPU_IDs=(\S+)", record)
              for node in hosts(hostlist)]
    if not shares:
        return None
    # CPU_IDs numbers the threads of a core consecutively.
    cores = sum(len({cpu // site.kind_of(node).threads for cpu in numbers(cpus)}) for node, cpus in shares)
    return Allocation(len(shares), cores, re.findall(r" (?:Alloc)?TRES=(\S*)", record)[0],
                      re.findall(r" NodeList=(\S*)", record)[0])


def read_allocation(cluster: Cluster, site: GeneratedSite, job: int) -> Optional[Allocation]:
    text = cluster.admin(f"scontrol -d show job {job}")
    parts = list(filter(None, (of_record(site, record) for record in text.split("\n\n"))))
    if not parts:
        return None
    total = sum if " HetJobId=" in text else max
    return Allocation(total(part.nodes for part in parts), total(part.cores for part in parts), parts[0].tres,
                      " and ".join(part.node_list for part in parts))
