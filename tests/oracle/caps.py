"""The cap with room and the tight cap of each request, drawn from its seed and number."""
import random
from typing import NamedTuple

from .allocation import Allocation
from .cases import Case
from .sites import GeneratedSite
from .states import IDLE

# More than any generated request asks for, even one that no cluster could hold.
FAR_NODES, FAR_CORES = 2000, 200_000
SHARED_JOBS = 2000  # that the shared sums have room for


class Cap(NamedTuple):
    """0 leaves a key out."""
    nodes: int = 0
    cores: int = 0
    submit_nodes: int = 0
    submit_cores: int = 0
    shared: bool = False  # whether its sums count the jobs of every request with the same cap
    is_near: bool = False  # whether it was drawn near the size of one allocation

    def __str__(self) -> str:
        keys = ("MaxNodes", "MaxCores", "MaxSubmitNodes", "MaxSubmitCores")
        return " ".join(f"{key}={value}" for key, value in zip(keys, self) if value)

    def is_passed_by(self, allocation: Allocation) -> bool:
        return 0 < self.nodes < allocation.nodes or 0 < self.cores < allocation.cores


def cap_with_room(site: GeneratedSite, case: Case) -> Cap:
    draw = random.Random(f"room {case.seed} {case.number}")
    keys = draw.choice(["N", "C", "NC", "NC", "n", "c", "nc", "Nc", "Cn", "NCnc"])  # lower case for the sums
    request, outcome = case.request, case.outcome
    if keys.islower() and request.array_tasks == 1 and draw.random() < 0.5:
        return Cap(0, 0, FAR_NODES * SHARED_JOBS * ("n" in keys), FAR_CORES * SHARED_JOBS * ("c" in keys), True)
    most_nodes, most_cores = FAR_NODES, FAR_CORES
    if outcome.allocation and draw.random() < 0.8:
        most_nodes = request.components * len(site.nodes)
        most_cores = request.components * sum(kind.node_cores * len(kind.nodes) for kind in site.kinds)
    nodes, cores = most_nodes, most_cores
    # A cap near the job's size makes the gate bound the job.
    # The CPU_IDs of a job with specialised cores of its own do not show that it holds its nodes whole.
    measured = not (case.given_fewer_cpus or request.value("core-spec") or request.value("thread-spec"))
    is_near = bool(outcome.alone) and outcome.state == IDLE and measured and draw.random() < 0.7
    if is_near:
        nodes = min(nodes, outcome.alone.nodes + draw.choice([0, 0, 1, 2]))
        cores = min(cores, outcome.alone.cores * draw.choice([1, 1, 2]) + draw.choice([0, 0, 1, 4]))
    return Cap(nodes * ("N" in keys), cores * ("C" in keys),
               most_nodes * request.array_tasks * ("n" in keys), most_cores * request.array_tasks * ("c" in keys),
               is_near=is_near)


def tight_cap(site: GeneratedSite, case: Case) -> Cap:
    draw = random.Random(f"tight {case.seed} {case.number}")
    keys = draw.choice(["N", "C", "NC", "NC"])
    node_cores = draw.choice(site.kinds).node_cores
    nodes, cores = draw.choice([1, 2, 2, 3]), draw.choice([2, 4, 8, node_cores, node_cores + 1, 2 * node_cores])
    # A cap just under or at the job's size finds the allocations that the gate does not foresee.
    if (alone := case.outcome.alone) and draw.random() < 0.6:
        nodes = max(1, alone.nodes - draw.choice([0, 1]))
        cores = max(1, alone.cores - draw.choice([0, 1]))
    return Cap(nodes * ("N" in keys), cores * ("C" in keys))
