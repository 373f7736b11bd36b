"""sbatch requests for untidy sites, which draw on every option that affects a job's resources.

Left out are the options that only delay a job (--begin, --dependency, --hold), those that need a
plugin or a cluster that these sites lack (--bb, --clusters, --network, --power), --reboot, which
would take nodes out of service, and --nodefile, which sbatch turns into --nodelist.
"""
from typing import Callable

from . import requests
from .requests import Request
from .sites import GeneratedSite, Kind, Release
from .untidy_sites import SHARES_PER_GPU, TMP_DISK

Draw = Callable[[Kind], list[str]]
GPU_OPTIONS = ("--gres", "--gpus", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task", "--cpus-per-gpu",
               "--mem-per-gpu", "--tres-per-task")
BINDING_OPTIONS = ("--hint", "--ntasks-per-core", "--threads-per-core", "--extra-node-info")
# sbatch itself refuses most pairs from one of these groups, so a later draw replaces an earlier one.
GROUPS = [GPU_OPTIONS, BINDING_OPTIONS, ("--core-spec", "--thread-spec"), ("--exclusive", "--oversubscribe"),
          ("--mem", "--mem-per-cpu", "--mem-per-gpu")]


def name_of(option: str) -> str:
    return option.partition("=")[0]


def merged(options: list[str], later: list[str]) -> list[str]:
    names = set(map(name_of, later))
    replaced = names.union(*(group for group in GROUPS if names.intersection(group)))
    return [option for option in options if name_of(option) not in replaced] + later


class Generator(requests.Generator):
    def __init__(self, seed: int, site: GeneratedSite, release: Release) -> None:
        super().__init__(seed, site, release)
        self.random.seed(f"untidy requests {seed}")
        self.partition_kinds: list[Kind] = []  # of the component that is being drawn

    def has(self, *traits: str) -> bool:
        return any(trait in self.site.traits for trait in traits)

    def size(self, kind: Kind) -> list[str]:
        """A size with few other options, so that the options drawn next decide what the job gets."""
        pick = self.random.choice
        tasks = pick([1, 2, 4, 4, kind.node_cores, kind.cpus, kind.cpus, kind.cpus + 1, 2 * kind.cpus])
        return pick([[], [f"--ntasks={tasks}"], [f"--ntasks={tasks}"], [f"--ntasks={tasks}"],
                     ["--nodes=1", f"--ntasks={min(tasks, kind.cpus)}"], [f"--nodes={pick(['2', '1-3', '2-4'])}"],
                     [f"--ntasks={max(1, tasks // 2)}", "--cpus-per-task=2"]])

    def features(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        own, other = f"f{kind.name}", f"f{pick(self.partition_kinds).name}"
        count = pick([1, 2, 3, min(len(kind.nodes), 12)])
        expression = pick([f"{own}*{count}", f"{own}*{count}", f"[{own}*1&{other}*1]",
                           f"[rack1*{pick([1, 2])}&rack2*1]",
                           "[rack1|rack2]", f"[{own}|{other}]", f"{own}&rack1", f"({own}|{other})&rack2",
                           f"[({own}&rack1)*1&rack2*1]"])
        return pick([[f"--constraint={expression}"]] * 4 + [
            [f"--prefer={expression}"], [f"--prefer={own}*{count}"], [f"--prefer={other}", f"--constraint={own}"],
            [f"--constraint={own}|{other}", f"--batch={own}"]])

    def node_choice(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        ends = f"{kind.nodes[0]},{kind.nodes[min(len(kind.nodes), 12) - 1]}"
        some = ",".join(self.random.sample(kind.nodes, min(pick([1, 2, 3]), len(kind.nodes))))
        return pick([["--contiguous"], ["--contiguous", f"--nodelist={ends}"], [f"--nodelist={some}"],
                     [f"--nodelist={ends}"], [f"--exclude={some}"], ["--contiguous", f"--exclude={kind.nodes[1]}"],
                     ["--spread-job"], ["--use-min-nodes", f"--nodes={pick(['1-3', '2-4'])}"],
                     [f"--tmp={pick([TMP_DISK // 2, TMP_DISK, TMP_DISK + 1])}"]])

    def switches(self, _: Kind) -> list[str]:
        # A job waits for its switches until the time is up, and would look as if it never starts.
        return [f"--switches={self.random.choice([1, 1, 2])}@0:00"]

    def specialisation(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        return pick([["--core-spec=0"], ["--core-spec=0", f"--ntasks={pick([1, 2]) * kind.cpus}"],
                     [f"--core-spec={pick([1, 2])}"], ["--core-spec=2", f"--ntasks={kind.cpus}"],
                     [f"--thread-spec={pick([1, 2])}"]])

    def gpus(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        count = pick([1, 1, 2, max(kind.gpus, 1)])
        spellings = [[f"--gres=gpu:{count}"], [f"--gres=gpu:{count}", "--exclusive"],
                     [f"--gres=gpu:{count}", "--gres-flags=enforce-binding"],
                     ["--gres=gpu:1", "--gres-flags=enforce-binding", f"--ntasks={kind.cpus}"],
                     [f"--gres=gpu:{count}", "--gres-flags=disable-binding"]]
        if not self.has("linear", "cons_res") or self.chance(0.1):
            spellings += [["--gpus-per-socket=1", f"--sockets-per-node={pick([1, kind.sockets])}"],
                          [f"--gpus={count}", f"--ntasks-per-gpu={pick([1, 2, 4])}"],
                          [f"--ntasks={2 * count}", "--ntasks-per-gpu=2"],
                          [f"--gpus={count + kind.gpus}", "--gres-flags=enforce-binding"],
                          [f"--gpus-per-node={count}", f"--cpus-per-gpu={pick([2, kind.cores])}"],
                          [f"--ntasks={count}", "--gpus-per-task=1", "--gpu-bind=closest"],
                          [f"--gpus={count}", f"--mem-per-gpu={kind.memory // 4}"]]
        if self.release >= (23, 2) and not self.has("linear", "cons_res"):
            spellings.append([f"--ntasks={count}", "--tres-per-task=gres/gpu" + ":="[self.release >= (23, 11)] + "1"])
        return pick(spellings)

    def node_counts(self, _: Kind) -> list[str]:
        return ["--nodes=" + self.random.choice(["1,2,4", "2,4", "1,3", "2,4,8", "1-5:2"])]

    def segments(self, _: Kind) -> list[str]:
        return list(self.random.choice([("--nodes=2", "--segment=1"), ("--nodes=2", "--segment=2"),
                                        ("--nodes=4", "--segment=2"), ("--nodes=3", "--segment=3")]))

    def shared_gres(self, kind: Kind) -> list[str]:
        name = "shard" if self.has("shard") else "mps"
        whole = SHARES_PER_GPU[name]
        if self.chance(0.3):
            return ["--exclusive", f"--gres=gpu:{kind.gpus}"]
        return [f"--gres={name}:{self.random.choice([1, whole // 4, whole // 2, whole // 2 + 1, whole, whole + 1])}"]

    def unconsumed_gres(self, kind: Kind) -> list[str]:
        return [f"--gres=bandwidth:{self.random.choice([1, 4, 4, 5])}"
                + ",gpu:1" * (kind.gpus > 0 and self.chance(0.3))]

    def cpu_layout(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        sockets, cores = pick([1, kind.sockets, kind.sockets, 2]), pick([1, 2, kind.cores, kind.cores + 1])
        return pick([[f"--extra-node-info={sockets}:{cores}"], [f"--extra-node-info={sockets}:{cores}:{pick([1, 2])}"],
                     [f"--sockets-per-node={sockets}"], [f"--cores-per-socket={cores}"],
                     [f"--threads-per-core={pick([1, 2])}"], [f"--ntasks-per-core={pick([1, 2])}"],
                     [f"--ntasks-per-socket={cores}"], [f"--mincpus={pick([2, kind.cpus // 2, kind.cpus])}"],
                     ["--hint=" + pick(["compute_bound", "memory_bound", "multithread", "nomultithread"])],
                     ["--hint=nomultithread", "--nodes=1", f"--ntasks={kind.cpus}"]])

    def distribution(self, kind: Kind) -> list[str]:
        if self.chance(0.15):
            hosts = [kind.nodes[0], kind.nodes[1], kind.nodes[0]]
            return ["--distribution=arbitrary", f"--nodelist={','.join(hosts)}", f"--ntasks={len(hosts)}"]
        return ["--distribution=" + self.random.choice(["cyclic", "block:block", "cyclic:cyclic", "block:fcyclic",
                                                        "plane=2", "plane=4", "block,Pack", "block,NoPack"])]

    def sharing(self, _: Kind) -> list[str]:
        return [self.random.choice(["--exclusive", "--exclusive", "--exclusive=user", "--exclusive=mcs",
                                    "--oversubscribe", "--oversubscribe", "--overcommit", "--overcommit"])]

    def deadline(self, _: Kind) -> list[str]:
        # Each lies well between two time limits, so that the minutes that a run takes change nothing.
        return [f"--deadline=now+{self.random.choice([55, 200, 3000])}minutes"] + ["--time-min=5"] * self.chance(0.4)

    def reservation(self, _: Kind) -> list[str]:
        names = list(self.site.reservations)
        own = [name for name in names if self.site.kind_of(self.site.reservations[name][0]) in self.partition_kinds]
        return [f"--reservation={self.random.choice(own * 4 + names + [','.join(names)])}"]

    def component(self, partition: str) -> list[str]:
        self.partition_kinds = self.site.partitions[partition]
        kind = self.random.choice(self.partition_kinds)
        options = self.options_for(kind) if self.chance(0.35) else self.size(kind)
        weights: dict[Draw, float] = {
            self.features: 3, self.node_choice: 3, self.cpu_layout: 3, self.distribution: 1, self.sharing: 2,
            self.deadline: 0.5, self.switches: 1.5 if self.has("topology") else 0.2,
            self.specialisation: 4 if self.has("CoreSpecCount", "CpuSpecList") else 1,
            self.gpus: (5 if self.has("bound GPUs") else 3) if kind.gpus else 0.1,
            self.shared_gres: 5 * (kind.gpus > 0 and self.has(*SHARES_PER_GPU)),
            self.unconsumed_gres: 2 * self.has("no_consume"), self.reservation: 5 * self.has("reservations")}
        if self.release >= (23, 2):
            weights[self.node_counts] = 1
        if self.release >= (24, 5) and self.has("blocks"):
            weights[self.segments] = 4
        count = self.random.choice([1, 1, 1, 2, 2, 3])
        for draw in self.random.choices(list(weights), list(weights.values()), k=count):
            options = merged(options, draw(kind))
        return options

    def request(self) -> Request:
        """Half of the requests lose their account, QOS and long time limit, which would often stop them first."""
        request = super().request()
        if self.chance(0.5):
            return request
        return Request(request.user, tuple("--time=10" if name_of(option) == "--time" else option
                                           for option in request.options
                                           if name_of(option) not in ("--account", "--qos", "--time-min")))
