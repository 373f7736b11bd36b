"""Sites from a seed with the settings that tidy sites lack, such as select/linear and reservations."""
import math
import random
import re
from typing import Optional

from harness.installation import has_plugin
from harness.placement import reserved_cores
from harness.site import Site

from . import sites
from .sites import BLOCKER_PARTITION, CLOUD_NODES, GeneratedSite, Kind, Release

# The share of sites that has each trait. The seed also picks one trait in turn, so that any eleven
# consecutive seeds have them all.
TRAITS = {"reservations": 0.35, "CoreSpecCount": 0.1, "linear": 0.08, "many kinds": 0.12, "shard": 0.2,
          "bound GPUs": 0.35, "topology": 0.3, "CpuSpecList": 0.2, "mps": 0.15, "no_consume": 0.3,
          "MaxCPUsPerNode": 0.25}
# The same for traits that older releases lack, with the first release of each.
NEWER_TRAITS = {"explicit GPUs": (0.3, (23, 2)), "use_client_ids": (0.25, (23, 11)), "blocks": (0.3, (23, 11))}
CONS_RES = 0.3  # the share of the sites that could have select/cons_res
# slurmctld does not start with shared GRES under select/linear. CoreSpecCount needs a slurmd on every
# node, which rules out many nodes. A node has either shards or mps, and one list of specialised cores.
CONFLICTS = [{"linear", "shard"}, {"linear", "mps"}, {"CoreSpecCount", "many kinds"}, {"shard", "mps"},
             {"CoreSpecCount", "CpuSpecList"}, {"blocks", "topology"}, {"blocks", "linear"},
             {"use_client_ids", "CoreSpecCount"}, {"use_client_ids", "reservations"}]
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random"]  # slurmd checks that a GPU's file exists
SHARES_PER_GPU = {"shard": 8, "mps": 100}
TMP_DISK = 1000
MEM_SPEC_LIMIT = 0.2  # the share of sites that have one


class Generator(sites.Generator):
    """A Kind here is a family of nodes with the same CPUs and GRES; their memory and features can differ."""

    def __init__(self, seed: int, release: Release, crossed: bool) -> None:
        super().__init__(seed, release, crossed)
        self.random.seed(f"untidy site {seed}")
        self.traits = self.draw_traits(list(TRAITS)[(seed - 1) % len(TRAITS)])
        # select/cons_res went with 23.11. It is drawn apart, so that a seed's site is otherwise the same.
        if (release < (23, 11) and not {"linear", "shard", "mps"} & set(self.traits)
                and random.Random(f"select plugin {seed}").random() < CONS_RES):
            self.traits.append("cons_res")
        if random.Random(f"specialised memory {seed}").random() < MEM_SPEC_LIMIT:
            self.traits.append("MemSpecLimit")
        self.shared_gres = next((name for name in SHARES_PER_GPU if name in self.traits), None)
        # Cloud nodes obey Cores= and CpuSpecList. Only a slurmd picks the cores of CoreSpecCount, and
        # ties shards and mps to the type and cores of their GPU.
        self.live = "CoreSpecCount" in self.traits or (
            bool(self.shared_gres) and not {"many kinds", "use_client_ids"} & set(self.traits) and self.chance(0.4))
        self.result = GeneratedSite(self.families(), traits=self.traits + ["slurmd"] * self.live)
        self.scales_usage = self.chance(0.15)
        self.select = ""  # SelectTypeParameters
        self.has_gpus = any(kind.gpus for kind in self.result.kinds)

    def draw_traits(self, first: str) -> list[str]:
        traits = [first]
        conflicts = CONFLICTS + [{"linear", "topology"}] * (self.release >= (23, 11))
        newer = {trait: share for trait, (share, since) in NEWER_TRAITS.items() if self.release >= since}
        for trait, share in {**TRAITS, **newer}.items():
            if self.chance(share) and trait != first and all({trait, other} not in conflicts for other in traits):
                traits.append(trait)
        return traits

    def families(self) -> list[Kind]:
        kinds = [self.kind(name) for name in "abc"[:2 if self.live else self.random.choice([2, 2, 3])]]
        for kind in kinds:
            count = self.random.choice([3, 4] if self.live else [3, 4, 4, 6, 12])
            if "many kinds" in self.traits:
                count = 102 // len(kinds) + self.random.randint(0, 12)
            kind.nodes = [f"{kind.name}{n + 1}" for n in range(count)]
        first = kinds[0]
        if self.shared_gres or {"bound GPUs", "explicit GPUs"} & set(self.traits):
            first.gpus = first.gpus or 2
        if {"bound GPUs", "CoreSpecCount", "CpuSpecList"} & set(self.traits):
            first.sockets, first.cores = max(first.sockets, 2), max(first.cores, 4)
        return kinds

    def limits(self, names: list[str], counts: list[int]) -> str:
        """Fewer limits than on a tidy site, so that more requests reach node selection."""
        limits = super().limits(names, counts) if self.chance(0.4) else ""
        if self.shared_gres and "MaxTRESPerUser" in names and "MaxTRESPerUser" not in limits and self.chance(0.6):
            limits += f" MaxTRESPerUser=gres/{self.shared_gres}={SHARES_PER_GPU[self.shared_gres] // 2}"
        return limits

    def partition(self, name: str, qos: Optional[str], counts_memory: bool) -> str:
        line = super().partition(name, qos, counts_memory)
        if "MaxCPUsPerNode" in self.traits and (name == "p1" or self.chance(0.4)):
            cpus = self.random.choice(self.result.partitions[name]).cpus
            line += f" MaxCPUsPerNode={self.random.choice([cpus // 2, cpus // 2, cpus - 1])}"
        if "OverSubscribe" not in line and self.chance(0.2):
            line += " " + self.random.choice(["OverSubscribe=YES:2", "OverSubscribe=FORCE:2", "ExclusiveUser=YES"])
        return line

    def specialised_cores(self, kind: Kind) -> str:
        trait = next((name for name in ("CoreSpecCount", "CpuSpecList") if name in self.traits), None)
        if not trait or kind.node_cores < 4 or (kind.name != "a" and self.chance(0.5)):
            return ""
        count = self.random.choice([1, 1, 2])
        # Under CR_Socket, slurmctld ends if every socket has a specialised core. CoreSpecCount takes one socket
        # after another, and the CpuSpecList below fills the first.
        if "CR_Socket" in self.select:
            count = min(count, kind.sockets - 1 if trait == "CoreSpecCount" else kind.node_cores - kind.cores)
            if not count:
                return ""
        self.result.withheld.update(dict.fromkeys(kind.nodes, count))
        self.result.specialised.update(dict.fromkeys(kind.nodes, count))
        if trait == "CoreSpecCount":
            return f"CoreSpecCount={count}"
        return "CpuSpecList=" + ",".join(map(str, range(count * kind.threads)))

    def gres(self, kind: Kind) -> tuple[list[str], list[str]]:
        """The entries of Gres= in slurm.conf, and the lines of gres.conf."""
        entries, lines = [], []
        if kind.gpus:
            entries.append(f"gpu:{kind.gpu_type}:{kind.gpus}")
            sockets = self.random.choice([kind.sockets, kind.sockets, 1])  # that have GPUs
            for index in range(kind.gpus):
                first = index * sockets // kind.gpus * kind.cores
                lines.append(f"Name=gpu Type={kind.gpu_type} File={DEVICES[index]}"
                             + f" Cores={first}-{first + kind.cores - 1}" * ("bound GPUs" in self.traits)
                             + " Flags=explicit" * ("explicit GPUs" in self.traits))
            if self.shared_gres:
                count = kind.gpus * SHARES_PER_GPU[self.shared_gres]
                entries.append(f"{self.shared_gres}:{count}")
                lines.append(f"Name={self.shared_gres} Count={count}")
        if "no_consume" in self.traits and (kind.name == "a" or self.chance(0.5)):
            entries.append("bandwidth:no_consume:4")
            lines.append("Name=bandwidth Count=4 Flags=CountOnly")
        return entries, [f"NodeName={kind.name}[1-{len(kind.nodes)}] {line}\n" for line in lines]

    def node_lines(self, kind: Kind, gres: list[str]) -> list[str]:
        common = [f"Sockets={kind.sockets} CoresPerSocket={kind.cores} ThreadsPerCore={kind.threads}",
                  self.specialised_cores(kind), f"Gres={','.join(gres)}" * bool(gres),
                  f"MemSpecLimit={kind.memory // 8}" * ("MemSpecLimit" in self.traits),
                  f"TmpDisk={self.random.choice([0, TMP_DISK, TMP_DISK])} Weight={self.random.choice([1, 1, 5])}",
                  "NodeHostname=localhost NodeAddr=127.0.0.1 Port={port}" * self.live]
        step = 7 if "many kinds" in self.traits else 0
        if step:
            self.result.figures.setdefault("mem", []).append(kind.memory - step * len(kind.nodes) // 2)
        return [" ".join(filter(None, [
            f"NodeName={node} RealMemory={kind.memory - step * index}",
            f"Features=f{kind.name},{'smt' if kind.threads > 1 else 'nosmt'},rack{index % 2 + 1}", *common]))
            for index, node in enumerate(kind.nodes)]

    def topology(self) -> str:
        """Leaf switches under one top switch, or under two that nothing joins."""
        nodes = self.result.nodes
        size = max(self.random.choice([2, 3]), len(nodes) // 6)
        leaves = [nodes[first:first + size] for first in range(0, len(nodes), size)]
        lines = [f"SwitchName=leaf{index} Nodes={','.join(leaf)}\n" for index, leaf in enumerate(leaves)]
        split = self.random.randint(1, len(leaves) - 1) if self.chance(0.7) else len(leaves)
        for top, indices in enumerate(filter(None, [range(split), range(split, len(leaves))])):
            lines.append(f"SwitchName=top{top} Switches={','.join(f'leaf{index}' for index in indices)}\n")
            self.result.islands.append([node for index in indices for node in leaves[index]])
        return "".join(lines)

    def blocks(self) -> str:
        nodes = self.result.nodes
        size = self.random.choice([2, 4])
        if self.release[:2] == (23, 11):  # that release wants blocks of one size
            size = math.gcd(size, len(nodes))
        # Slurm does not start with a block that is smaller than the first, so the last takes the nodes left over.
        starts = [*range(0, max(len(nodes) - size, 0) + 1, size), len(nodes)]
        return "".join(f"BlockName=block{first} Nodes={','.join(nodes[first:end])}\n"
                       for first, end in zip(starts, starts[1:]))

    def reservation(self, name: str, nodes: list[str], cores: int) -> str:
        """With no cores, the reservation has whole nodes."""
        self.result.reservations[name] = nodes
        for node in nodes:
            withheld = self.result.withheld.get(node, 0) + cores
            self.result.withheld[node] = withheld if cores else self.result.kind_of(node).node_cores
        return " ".join(filter(None, [
            f"scontrol create reservation ReservationName={name} StartTime=now Duration=infinite",
            f"Users={self.random.choice(['lab1', 'lab1,lab2'])}",
            reserved_cores(",".join(nodes), len(nodes), cores) if cores else f"Nodes={','.join(nodes)}",
            self.random.choice(["", "", "", "Flags=FLEX", "Flags=MAGNETIC"])]))

    def reservations(self, default_partition: str) -> list[str]:
        kind = self.result.partitions["p1"][0]
        other = self.random.choice([each for each in self.result.kinds if each is not kind])
        commands = [self.reservation("nodes", other.nodes[-self.random.choice([1, 2]):], 0)]
        # Newer releases pick a reservation's cores as they would for a job in the default partition.
        barred = self.release >= (23, 11) and re.search("MaxCPUsPerNode|EXCLUSIVE|MaxNodes", default_partition)
        if "linear" not in self.traits and not barred:
            # 23.11 would not divide the cores evenly, and later releases keep to the topology.
            nodes = kind.nodes[:1 if self.release[:2] == (23, 11) or "blocks" in self.traits else 4]
            if self.release >= (23, 11):
                nodes = [node for node in nodes
                         if all((node in island) == (nodes[0] in island) for island in self.result.islands)]
            commands.append(self.reservation("cores", nodes, kind.node_cores // 2))
        return commands

    def settings(self, select: str) -> list[str]:
        pick = self.random.choice
        extra_gres = [name for name in (self.shared_gres, "bandwidth" * ("no_consume" in self.traits)) if name]
        plugin = next((name for name in ("linear", "cons_res") if name in self.traits), "cons_tres")
        lines = [CLOUD_NODES.replace("NodeName=DEFAULT State=CLOUD", "") if self.live else CLOUD_NODES,
                 f"SelectType=select/{plugin}",
                 f"SelectTypeParameters={select}", "Licenses=tool:8", f"GresTypes={','.join(['gpu', *extra_gres])}",
                 "AccountingStorageTRES=gres/gpu,gres/gpu:a100,license/tool"
                 + "".join(f",gres/{name}" for name in extra_gres),
                 f"EnforcePartLimits={pick(['NO', 'NO', 'NO', 'ANY', 'ALL'])}"]
        if "Memory" in select and self.chance(0.85):
            lines.append(pick(["DefMemPerCPU=500", "DefMemPerCPU=500", "DefMemPerNode=1000"]))
        if self.chance(0.6):
            lines.append("AllowSpecResourcesUsage=YES")
        if "topology" in self.traits:
            lines.append("TopologyPlugin=topology/tree")
        if "blocks" in self.traits:
            lines.append("TopologyPlugin=topology/block")
        return lines

    def generate(self) -> GeneratedSite:
        select = self.random.choice(["CR_Core_Memory"] * 6 + ["CR_CPU_Memory", "CR_Socket_Memory", "CR_Core"])
        if "linear" in self.traits:
            select = "CR_Memory"
        if "CPU" not in select and self.chance(0.25):
            select += ",CR_ONE_TASK_PER_CORE"
        if "Core" in select and self.chance(0.15):
            select += "," + self.random.choice(["CR_CORE_DEFAULT_DIST_BLOCK", "CR_LLN", "CR_Pack_Nodes"])
        self.select = select
        lines, gres_conf = self.settings(select), []
        for kind in self.result.kinds:
            entries, gres_lines = self.gres(kind)
            lines += self.node_lines(kind, entries)
            gres_conf += gres_lines
        for name, qos in [("p1", "pq1"), ("p2", "pq2"), ("p3", None)]:
            lines.append(self.partition(name, qos, "Memory" in select))
        self.result.site = Site(
            "\n".join([*lines, BLOCKER_PARTITION]), self.accounts(), "".join(gres_conf),
            "associations,limits,qos" + ",safe" * self.chance(0.3), slurmds=self.result.nodes * self.live,
            topology=self.topology() if "topology" in self.traits else self.blocks() if "blocks" in self.traits else "",
            client_ids="use_client_ids" in self.traits and has_plugin("auth_slurm"),
            setup=self.reservations(lines[-3]) if "reservations" in self.traits else [])
        return self.result
