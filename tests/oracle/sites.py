"""Whole sites from a seed: node kinds, select parameters, partitions, QOS and an account tree."""
import random
import re
from dataclasses import dataclass, field
from typing import Optional

from harness.site import CLOUD, Site

Release = tuple[int, ...]  # of Slurm; sites and requests use what it has added

TIMES = [30, 60, 120, 240, 600]
# No pending job may hold nodes back for itself: requests that queue together must not keep each
# other from starting.
CLOUD_NODES = CLOUD.replace("SchedulerParameters=", "SchedulerParameters=bf_min_age_reserve=86400,")
# Under priority/multifactor, the default from 23.11, the jobs of one request would spend the GrpWall of the next.
CLOUD_NODES += "PriorityType=priority/basic\n"
# A cancelled array counts with all its tasks until it is purged, so twenty large ones would fill the default.
CLOUD_NODES += "MaxJobCount=1000000\n"
BLOCKER_PARTITION = "PartitionName=blocker Nodes=ALL Hidden=YES PriorityTier=9"


@dataclass
class Kind:
    name: str
    nodes: list[str]
    sockets: int
    cores: int
    threads: int
    memory: int
    gpus: int
    gpu_type: str

    @property
    def node_cores(self) -> int:
        return self.sockets * self.cores

    @property
    def cpus(self) -> int:
        return self.sockets * self.cores * self.threads


@dataclass
class GeneratedSite:
    kinds: list[Kind]
    partitions: dict[str, list[Kind]] = field(default_factory=dict)
    # Every figure that some limit has, by resource, so that requests can aim near them.
    figures: dict[str, list[int]] = field(default_factory=dict)
    site: Site = field(default_factory=lambda: Site(""))
    # Only untidy sites fill the next four.
    traits: list[str] = field(default_factory=list)
    islands: list[list[str]] = field(default_factory=list)  # no job spans two of them
    withheld: dict[str, int] = field(default_factory=dict)  # by node: specialised or reserved cores
    specialised: dict[str, int] = field(default_factory=dict)
    reservations: dict[str, list[str]] = field(default_factory=dict)  # their nodes, by name

    @property
    def nodes(self) -> list[str]:
        return [node for kind in self.kinds for node in kind.nodes]

    def kind_of(self, node: str) -> Kind:
        return next(kind for kind in self.kinds if node in kind.nodes)


class Generator:
    def __init__(self, seed: int, release: Release, crossed: bool) -> None:
        self.random = random.Random(f"site {seed}")
        self.crossed = crossed  # then most requests are to start, and many with GPUs
        self.release = release
        self.result = GeneratedSite([self.kind(name)
                                     for name in "abc"[:self.random.choice([1, 2, 2, 3])]])
        # With both, priority/basic leaks run minutes each time that a job ends.
        self.scales_usage = self.chance(0.25)
        self.has_gpus = any(kind.gpus for kind in self.result.kinds)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def kind(self, name: str) -> Kind:
        pick = self.random.choice
        sockets, cores, threads = pick([1, 2, 2, 4]), pick([2, 4, 6, 8]), pick([1, 2])
        nodes = [f"{name}{n + 1}" for n in range(pick([2, 3, 4]))]
        memory = sockets * cores * threads * pick([1000, 2000, 4000])
        return Kind(name, nodes, sockets, cores, threads, memory,
                    pick([2, 4] if self.crossed and name == "a" else [0, 0, 2, 4]), pick(["v100", "a100"]))

    def figure(self, resource: str, per_node: bool = False, minimum: bool = False) -> int:
        kind = self.random.choice(self.result.kinds)
        scale = self.random.choice([0.25, 0.5, 0.75] if per_node or minimum else [0.5, 1, 1.5, 2])
        base = {"cpu": kind.cpus, "billing": kind.cpus, "mem": kind.memory, "node": 2,
                "license/tool": 4}.get(resource, 4)
        value = max(1, int(base * scale))
        self.result.figures.setdefault(resource, []).append(value)
        return value

    def tres(self, minutes: int = 1, per_node: bool = False, minimum: bool = False) -> str:
        names = ["cpu", "cpu", "cpu", "mem"] + ([] if per_node else ["node", "node", "billing"])
        if self.has_gpus:
            names += ["gres/gpu", "gres/gpu"] + ([] if minimum else ["gres/gpu:a100"])
        if not per_node and not minimum:
            names.append("license/tool")
        chosen = dict.fromkeys(self.random.sample(names, self.random.choice([1, 1, 2])))
        return ",".join(f"{name}={self.figure(name, per_node, minimum) * minutes}"
                        for name in chosen)

    def limit(self, name: str) -> str:
        if "Wall" in name:
            return f"{name}={self.random.choice(TIMES)}"
        if "Submit" in name:
            return f"{name}=500"  # only an array reaches it
        if "Jobs" in name:
            return f"{name}={self.random.choice([1, 3, 5])}"
        minutes = self.random.choice(TIMES) if "Mins" in name else 1
        return f"{name}={self.tres(minutes, 'PerNode' in name, name.startswith('Min'))}"

    def limits(self, names: list[str], counts: list[int]) -> str:
        names = [name for name in names if "Mins" not in name or "PerJob" in name or not self.scales_usage]
        chosen = dict.fromkeys(self.random.sample(names, self.random.choice(counts)))
        return " ".join(self.limit(name) for name in chosen if not self.crossed)

    def accounts(self) -> list[str]:
        group = ["GrpTRES", "GrpTRES", "GrpTRESMins", "GrpTRESRunMins", "GrpWall", "GrpJobs",
                 "GrpSubmitJobs"]
        job = ["MaxTRESPerJob"] * 3 + ["MaxWall", "MaxTRESMinsPerJob", "MaxTRESPerNode"]
        of_association = group + job + ["MaxJobs", "MaxSubmitJobs"]
        of_qos = group + job + ["MaxTRESPerUser", "MaxTRESPerUser", "MaxTRESPerAccount",
                                "MinTRESPerJob", "MaxJobsPerUser", "MaxJobsPerAccount",
                                "MaxSubmitJobsPerUser", "MaxSubmitJobsPerAccount"]
        if self.release >= (24, 5):
            of_qos += ["MaxTRESRunMinsPerUser", "MaxTRESRunMinsPerAccount"]
        commands = []
        for name in ("q1", "q2", "q3", "pq1", "pq2"):
            flags = [flag for flag, share in [
                ("DenyOnLimit", 0.2), ("OverPartQOS", 0.25), ("PartitionTimeLimit", 0.1),
                ("PartitionMaxNodes", 0.1), ("PartitionMinNodes", 0.1), ("UsageFactorSafe", 0.1),
            ] if self.chance(share)]
            limits = self.limits(of_qos, [0, 1, 2, 2])
            # priority/basic never gives a partition's QOS its run minutes back, so one job would stop all later ones.
            if name.startswith("pq"):
                limits = re.sub(r"(GrpTRES\w*Mins|MaxTRESRunMins\w+)=\S+", "", limits)
            commands.append(" ".join([
                f"add qos {name} Priority={len(commands)}", limits,
                f"Flags={','.join(flags)}" if flags else "",
                f"UsageFactor={self.random.choice([0.5, 2])}" if self.chance(0.5 * self.scales_usage) else "",
                f"LimitFactor={self.random.choice([0.5, 2])}" if self.chance(0.1) else ""]))
        some = [0, 0, 1, 2]
        return commands + [
            f"add account top QOS=q1,q2 DefaultQOS=q1 {self.limits(of_association, some)}",
            f"add account one Parent=top {self.limits(of_association, some)}",
            f"add account two Parent=top QOS=q2,q3 DefaultQOS=q3 {self.limits(group, some)}",
            f"add user lab1 Account=one DefaultAccount=one {self.limits(of_association, some)}",
            f"add user lab1 Account=two {self.limits(of_association, some)}",
            "add user lab2 Account=one DefaultAccount=one Partition=p1 "
            + self.limits(of_association, some),
            f"add user lab2 Account=one Partition=p2 {self.limits(of_association, some)}"]

    def partition(self, name: str, qos: Optional[str], counts_memory: bool) -> str:
        pick = self.random.choice
        kinds = self.random.sample(self.result.kinds, self.random.randint(1, len(self.result.kinds)))
        self.result.partitions[name] = kinds
        longest = pick(TIMES)
        options = [
            (0.7, f"MaxTime={longest}"), (0.7, f"DefaultTime={min(longest, pick(TIMES[:2]))}"),
            (0.2, f"MaxNodes={pick([2, 3])}"), (0.05, "MinNodes=2"),
            (0.12, "OverSubscribe=EXCLUSIVE"), (0.5 if qos else 0, f"QOS={qos}"),
            (0.1, pick(["AllowAccounts=one", "DenyAccounts=two", "AllowAccounts=top,two"])),
            (0.1, pick(["AllowQos=q1,q3", "DenyQos=q2"])),
            (0.3 * counts_memory, pick(["MaxMemPerCPU=2000", f"MaxMemPerNode={kinds[0].memory // 2}"])),
            (0.25 * self.has_gpus, f"DefCpuPerGPU={pick([2, 4])}"),
            (0.15 * self.has_gpus * counts_memory, "DefMemPerGPU=2000"),
            (0.3, "TRESBillingWeights=" + pick(["CPU=2", "CPU=0.5,Mem=0.25G"])
             + (",GRES/gpu=4" if self.has_gpus else ""))]
        nodes = ",".join(node for kind in kinds for node in kind.nodes)
        return " ".join([f"PartitionName={name} Nodes={nodes}", "Default=YES" * (name == "p1"),
                         *(option for share, option in options if self.chance(share))])

    def generate(self) -> GeneratedSite:
        pick = self.random.choice
        select = pick(["CR_Core_Memory"] * 5 + ["CR_CPU_Memory", "CR_CPU_Memory",
                                                "CR_Socket_Memory", "CR_Core", "CR_CPU"])
        counts_memory = "Memory" in select
        if "CPU" not in select and self.chance(0.4):
            select += ",CR_ONE_TASK_PER_CORE"
        lines = [CLOUD_NODES, f"SelectTypeParameters={select}", "Licenses=tool:8", "GresTypes=gpu",
                 "AccountingStorageTRES=gres/gpu,gres/gpu:a100,license/tool",
                 f"EnforcePartLimits={pick(['NO', 'NO', 'NO', 'ANY', 'ALL'])}"]
        if counts_memory and self.chance(0.85):
            lines.append(pick(["DefMemPerCPU=500", "DefMemPerCPU=1000", "DefMemPerNode=1000"]))
        if self.chance(0.15):
            lines.append("PriorityFlags=MAX_TRES")
        elif self.release >= (25, 5) and self.chance(0.3):
            lines.append("PriorityFlags=MAX_TRES_GRES")
        gres = []
        for kind in self.result.kinds:
            names = ",".join(kind.nodes)
            lines.append(f"NodeName={names} Sockets={kind.sockets} CoresPerSocket={kind.cores} "
                         f"ThreadsPerCore={kind.threads} RealMemory={kind.memory} "
                         f"Features=f{kind.name},{'smt' if kind.threads > 1 else 'nosmt'} "
                         + f"Gres=gpu:{kind.gpu_type}:{kind.gpus}" * bool(kind.gpus))
            if kind.gpus:
                gres.append(f"NodeName={names} Name=gpu Type={kind.gpu_type} "
                            f"File=/dev/nvidia[0-{kind.gpus - 1}]\n")
        for name, qos in [("p1", "pq1"), ("p2", "pq2"), ("p3", None)]:
            lines.append(self.partition(name, qos, counts_memory))
        lines.append(BLOCKER_PARTITION)
        self.result.site = Site("\n".join(lines), self.accounts(), "".join(gres),
                                "associations,limits,qos" + ",safe" * self.chance(0.3))
        return self.result
