"""An `scontrol update` for each request, drawn from its seed and number, and from what plain Slurm gave the job."""
import random

from .allocation import Allocation
from .cases import Case
from .sites import GeneratedSite

# Slurm denies a user each of these, and keeps the fields of the same update that it had applied by then.
DENIED = ("OverSubscribe=NO", "Contiguous=YES", "TasksPerNode=1", "CoreSpec=1", "Nice=-1")


def update_for(site: GeneratedSite, case: Case, allocation: Allocation) -> list[str]:
    draw = random.Random(f"update {case.seed} {case.number}")
    pick = draw.choice
    kind = pick(site.kinds)
    nodes = pick([1, allocation.nodes, allocation.nodes + 1, 2 * allocation.nodes])
    cpus = pick([1, 2, 4, 2 * allocation.cores, kind.cpus, kind.cpus + 1])
    fields = {
        "NumNodes": pick([nodes, nodes, f"{nodes}-{nodes + 2}", f"1,{nodes + 1},{nodes + 3}"]),
        "NumTasks": cpus, "NumCPUs": pick([cpus, 2 * cpus]), "CPUsPerTask": pick([1, 2, 4]),
        "MinCPUsNode": pick([1, 2, kind.cpus // 2, kind.cpus]),
        "MinMemoryNode": pick([0, 500, kind.memory // 2]), "MinMemoryCPU": pick([100, kind.memory // kind.cpus]),
        "Partition": ",".join(draw.sample(list(site.partitions), pick([1, 1, 2]))),
        "ReqNodeList": pick(["", kind.nodes[0], ",".join(kind.nodes[:2])]), "ExcNodeList": pick(["", kind.nodes[0]]),
        "Features": pick(["", f"f{kind.name}"]), "ReqSockets": kind.sockets, "ReqCores": pick([1, kind.cores]),
        "ReqThreads": 1, "TimeLimit": pick([5, 60, 120])}
    names = [*fields, *["NumNodes", "NumTasks"] * 3, "NumCPUs"]
    if kind.gpus:
        gpus = pick([1, 2, kind.gpus])
        gpu = pick(["gres/gpu", "gres:gpu"])  # Slurm changed the spelling in 23.11.
        fields |= {"Gres": pick([f"gpu:{gpus}", f"gpu:{gpus}", ""]), "TresPerJob": f"{gpu}:{gpus}",
                   "TresPerTask": f"{gpu}:1", "CpusPerTres": f"{gpu}:2"}
        names += ["Gres", "Gres", "TresPerJob", "TresPerTask", "CpusPerTres"]
    chosen = dict.fromkeys(draw.sample(names, pick([1, 1, 2, 3])))
    return [f"{name}={fields[name]}" for name in chosen] + [pick(DENIED)] * (draw.random() < 0.15)
