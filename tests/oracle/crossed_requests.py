"""sbatch requests that draw each group of options by itself, so that any two options meet often.

The requests of untidy_requests.py have one or two unusual options. Slurm's allocations hold their surprises for
combinations, such as --gres-flags=enforce-binding with several nodes and no --ntasks-per-node.
"""
from . import untidy_requests
from .requests import Request
from .sites import Kind
from .untidy_requests import merged
from .untidy_sites import SHARES_PER_GPU


class Generator(untidy_requests.Generator):
    def tasks(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        per_task = pick([1, 1, 1, 2, 3, 4])
        nodes, per_node = pick([1, 2, 2, 3]), max(1, pick([1, 2, 3, kind.cpus // 2, kind.cpus]) // per_task)
        tasks = max(nodes, nodes * per_node - pick([0, 0, 1]))
        options = [f"--nodes={pick([nodes, nodes, f'{nodes}-{nodes + 1}'])}"] * self.chance(0.55)
        options += [f"--ntasks={tasks}"] * self.chance(0.7) + [f"--ntasks-per-node={per_node}"] * self.chance(0.3)
        return options + [f"--cpus-per-task={per_task}"] * (per_task > 1)

    def gpus(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        count = pick([1, 1, 2, kind.gpus])
        spellings = 1 if self.has("linear", "cons_res") else 6
        options = pick([[f"--gres=gpu:{count}"], [f"--gpus-per-node={count}"], [f"--gpus={count + pick([0, 1, 2])}"],
                        ["--gpus-per-task=1"], ["--gpus-per-socket=1", f"--sockets-per-node={pick([1, 2])}"],
                        [f"--gres=gpu:{count}", f"--ntasks-per-gpu={pick([1, 2])}"]][:spellings])
        return options + [option for share, option in [
            (0.35, "--gres-flags=" + pick(["enforce-binding"] * 3 + ["disable-binding"])),
            (0.15, f"--cpus-per-gpu={pick([1, 2, 3, kind.cores])}"), (0.1, f"--mem-per-gpu={kind.memory // 8}"),
        ] if self.chance(share)]

    def memory(self, kind: Kind) -> list[str]:
        pick = self.random.choice
        return [pick([f"--mem={kind.memory // pick([2, 8])}", f"--mem-per-cpu={pick([100, 500, 2001])}", "--mem=0"])]

    def request(self) -> Request:
        partition = self.random.choice(list(self.site.partitions))
        self.partition_kinds = self.site.partitions[partition]
        kind = self.random.choice(self.partition_kinds)
        options = self.tasks(kind)
        for share, draw in [
                (0.35, self.memory), (0.3, self.cpu_layout), (0.1, self.cpu_layout), (0.15, self.distribution),
                (0.15, self.sharing), (0.12, self.features), (0.12, self.node_choice),
                (0.05 * (self.release >= (23, 2)), self.node_counts), (0.6 * (kind.gpus > 0), self.gpus),
                (0.2 * (kind.gpus > 0 and self.has(*SHARES_PER_GPU)), self.shared_gres),
                (0.1 * self.has("no_consume"), self.unconsumed_gres),
                (0.15 * self.has("reservations"), self.reservation),
                (0.1 * (self.release >= (24, 5) and self.has("blocks")), self.segments)]:
            if self.chance(share):
                options = merged(options, draw(kind))
        return Request("lab1", (f"--partition={partition}", "--time=10", *options))
