"""States of a cluster, and the jobs of root ("blockers") that bring each one about."""
import itertools
import random
import re
from collections import defaultdict
from typing import Iterator, Mapping, NamedTuple, Sequence

from .sites import GeneratedSite, Kind

IDLE = "idle"


class State(NamedTuple):
    free_nodes: tuple[str, ...]
    free_share: float  # of each free node's cores; 0 leaves `free_cores`
    free_cores: int = 1
    idle_nodes: tuple[str, ...] = ()  # those of the free nodes that are wholly free
    cores_by_node: Mapping[str, int] = {}  # in place of `free_cores`, and with all GPUs free


def _named(site: GeneratedSite, choices: Sequence[tuple[Sequence[str], float]]) -> dict[str, State]:
    states = {IDLE: State(tuple(site.nodes), 1)}
    for nodes, share in choices:
        state = State(tuple(node for node in site.nodes if node in nodes), share)
        if state not in states.values() and (share == 1 or "linear" not in site.traits):
            names = state.free_nodes
            listed = ",".join(names) if len(names) <= 6 else f"{','.join(names[:3])},...,{names[-1]} ({len(names)})"
            states[f"{f'{share:.0%}' if share else 'one core'} free on {listed}"] = state
    return states


def _uneven(site: GeneratedSite, nodes: Sequence[str], draw: random.Random) -> dict[str, State]:
    """One state, by name, in which each of the nodes has its own number of free cores, and no other has any."""
    def free(cores: int) -> int:
        return cores if "linear" in site.traits else max(1, draw.choice([1, 2, cores // 2, cores - 1, cores, cores]))

    cores = {node: free(site.kind_of(node).node_cores) for node in site.nodes if node in nodes}
    listed = ", ".join(f"{count} on {node}" for node, count in cores.items())
    return {f"cores free: {listed}": State(tuple(cores), 0, cores_by_node=cores)}


def search_states(site: GeneratedSite) -> dict[str, State]:
    """By name: where a job gets its chances before it counts as never starting."""
    choices: list[tuple[Sequence[str], float]] = [
        (kind.nodes[:count], 1) for kind in site.kinds for count in (1, 2, 3, 4, len(kind.nodes))]
    shuffler = random.Random(0)
    if len(site.kinds) > 1:
        choices += [(shuffler.sample(site.nodes, min(count, len(site.nodes))), 1) for count in (2, 2, 3, 3, 4, 5)]
    # A job on whole nodes may be within a limit only if it gets the smallest.
    by_size = sorted(site.kinds, key=lambda kind: kind.cpus)
    choices += [([*small.nodes, larger.nodes[0]], 1) for small, larger in itertools.combinations(by_size, 2)]
    choices += [(nodes, share) for share in (0.75, 0.5, 0.25, 0)
                for nodes in (site.nodes, *(kind.nodes for kind in site.kinds))]
    states = _named(site, choices)
    # A limit per node can be met only on many nodes that each have few cores free, and a heterogeneous job may need
    # some nodes idle and others not.
    if "linear" not in site.traits:
        everywhere = tuple(site.nodes)
        states.update({f"{cores} cores free on each node": State(everywhere, 0, cores) for cores in (2, 3, 4)})
        states.update({f"{kind.name} idle, 2 cores free elsewhere": State(everywhere, 0, 2, tuple(kind.nodes))
                       for kind in site.kinds if site.kinds[1:]})
        states.update({f"{node} idle, 2 cores free elsewhere": State(everywhere, 0, 2, (node,))
                       for node in (site.nodes[0], site.nodes[-1])})
        # Slurm divides a job's CPUs by its nodes and rounds down, so some may have more than the limit.
        limits = re.findall(r"MaxTRESPerNode=\S*\bcpu=(\d+)", "\n".join(site.site.accounts))
        for cpus in sorted({int(limit) + more for limit in limits for more in (0, 1)}):
            cores = {node: max(1, cpus // site.kind_of(node).threads) for node in everywhere}
            states[f"{cpus} CPUs free on each node"] = State(everywhere, 0, cores_by_node=cores)
        for _ in range(8):
            states.update(_uneven(site, shuffler.sample(site.nodes, min(12, len(site.nodes))), shuffler))
    return states


def states_near(site: GeneratedSite, taken: Sequence[str], required: Sequence[str]) -> dict[str, State]:
    """By name: states that leave a job about as many nodes as it has `taken` on the idle cluster, but other ones or
    other parts of them. They show how else Slurm can place it."""
    draw = random.Random(f"near {taken}")
    states = {}
    for _ in range(40):
        nodes = {*required, *draw.sample(taken, draw.randint(0, len(taken)))}
        count = len(taken) + draw.choice([0, 0, 1, 2])
        for kind in draw.sample(site.kinds, len(site.kinds)):
            others = [node for node in kind.nodes if node not in nodes]
            nodes.update(others[:max(0, count - len(nodes))])
        states.update(_uneven(site, nodes, draw))
        whole = tuple(node for node in site.nodes if node in nodes)
        if draw.random() < 0.4:
            states[f"100% free on {','.join(whole)}"] = State(whole, 1)
    return states


def spreading_states(site: GeneratedSite) -> dict[str, State]:
    """By name: the idle cluster, and states in which Slurm gives a job more nodes or other nodes."""
    states = [(site.nodes, 0.5), (site.nodes, 0), (site.kinds[-1].nodes if site.kinds[1:] else site.nodes[1::2], 1)]
    if "linear" in site.traits:
        states += [(site.kinds[0].nodes, 1), (site.nodes[::2], 1)]
    return _named(site, states)


def _size(site: GeneratedSite, kind: Kind, node: str, state: State) -> str:
    """The options of the blocker on one node, or an empty string if the node needs none."""
    cores = kind.node_cores - site.withheld.get(node, 0)
    if node not in state.free_nodes and node not in site.withheld:
        return "--exclusive"
    if node in state.idle_nodes:
        return ""
    free = state.cores_by_node.get(node, max(state.free_cores, int(cores * state.free_share)))
    taken = cores - free if node in state.free_nodes else cores
    gpus = 0 if state.cores_by_node else kind.gpus - max(1, int(kind.gpus * state.free_share))
    if "CR_Socket" in site.site.conf:
        taken -= taken % kind.cores
        gpus = 0  # With a GPU, the blocker would be given every socket.
    if taken <= 0:
        return ""
    return f"-c {taken * kind.threads}" + f" --gres=gpu:{gpus}" * (gpus > 0 and state.free_share != 0.75)


def blockers(site: GeneratedSite, state: State) -> Iterator[str]:
    """The sbatch options of each blocker. They leave reserved nodes and cores alone."""
    for island in site.islands or [site.nodes]:
        nodes_by_size = defaultdict(list)
        for node in island:
            nodes_by_size[_size(site, site.kind_of(node), node, state)].append(node)
        for size, nodes in nodes_by_size.items():
            if size:
                yield f"-p blocker -J blocker -w {','.join(nodes)} --ntasks-per-node=1 {size} -m block:block --mem=1"
