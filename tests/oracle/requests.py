"""sbatch requests that land near a generated site's limits."""
import random
import shlex
from typing import NamedTuple

from .sites import TIMES, GeneratedSite, Kind, Release


class Request(NamedTuple):
    user: str
    options: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.user}: sbatch {shlex.join(self.options)}"

    def value(self, name: str) -> str:
        """Of the last `--name=value`, or an empty string."""
        values = [option[len(name) + 3:] for option in self.options if option.startswith(f"--{name}=")]
        return values[-1] if values else ""

    def with_nice(self, nice: int) -> "Request":
        return Request(self.user, (f"--nice={nice}", *self.options)) if nice else self

    @property
    def components(self) -> int:
        return self.options.count(":") + 1

    @property
    def array_tasks(self) -> int:
        first, _, last = (self.value("array") or "1-1").partition("%")[0].partition("-")
        return int(last) - int(first) + 1


class Generator:
    def __init__(self, seed: int, site: GeneratedSite, release: Release) -> None:
        self.random = random.Random(f"requests {seed}")
        self.site = site
        self.release = release

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def near(self, resource: str, *hardware: int) -> int:
        value = self.random.choice(self.site.figures.get(resource, []) + list(hardware))
        return max(1, self.random.choice([value - 1, value, value, value + 1, value // 2,
                                          value // 2 + 1, value // 4]))

    def component(self, partition: str) -> list[str]:
        return self.options_for(self.random.choice(self.site.partitions[partition]))

    def options_for(self, kind: Kind) -> list[str]:
        pick, chance = self.random.choice, self.chance
        per_task = pick([1, 1, 1, 1, 2, 2, 3, 4])
        tasks = max(1, self.near("cpu", kind.cpus, kind.cpus * 2, 4) // per_task)
        nodes = self.near("node", 2, len(kind.nodes))
        per_node = max(1, min(tasks // nodes, kind.cpus))
        options = pick([
            [f"--ntasks={tasks}"], [f"--ntasks={tasks}"], [f"--ntasks={tasks}"], [],
            [f"--nodes={nodes}"], [f"--nodes={nodes}", f"--ntasks={max(tasks, nodes)}"],
            [f"--nodes={nodes}", f"--ntasks-per-node={per_node}"],
            [f"--ntasks={tasks}", f"--ntasks-per-node={per_node}"],
            [f"--nodes={nodes}-{nodes + pick([1, 2])}"] + [f"--ntasks={tasks + nodes}"] * chance(0.5)])
        if per_task > 1:
            as_tres = self.release >= (23, 11) and chance(0.15)
            options.append(f"--tres-per-task=cpu={per_task}" if as_tres else f"--cpus-per-task={per_task}")
        if chance(0.2):
            options.append(pick(["--hint=nomultithread", "--hint=multithread", "--ntasks-per-core=1",
                                 f"--ntasks-per-core={kind.threads}", "--threads-per-core=1",
                                 f"--ntasks-per-socket={pick([1, 2, kind.cores])}"]))
        if kind.gpus and chance(0.45):
            model = pick(["", "", f"{kind.gpu_type}:"])
            count = self.near("gres/gpu", kind.gpus, kind.gpus * 2)
            spellings = [f"--gres=gpu:{model}{count}", f"--gpus-per-node={model}{count}",
                         f"--gpus={model}{max(count, nodes)}"]
            if any(option.startswith("--ntasks=") for option in options) and tasks <= 8:
                spellings.append(f"--gpus-per-task={model}1")
            options.append(pick(spellings))
            if per_task == 1 and chance(0.2):
                options.append(f"--cpus-per-gpu={pick([2, 4])}")
        if chance(0.35):
            memory = self.near("mem", kind.memory, kind.memory // 2)
            spellings = [f"--mem={memory}", f"--mem={max(1, memory // nodes)}", "--mem=0",
                         f"--mem-per-cpu={max(1, memory // (tasks * per_task))}",
                         f"--mem-per-cpu={pick([1000, 2001, 4000])}"]
            if any("gpu" in option for option in options):
                spellings.append(f"--mem-per-gpu={memory // 2}")
            options.append(pick(spellings))
        other = pick(self.site.kinds)
        return options + [option for share, option in [
            (0.15, "--exclusive"), (0.02, "--overcommit"), (0.03, f"--mincpus={pick([2, kind.cpus])}"),
            (0.12, "--constraint=" + pick([f"f{kind.name}", f"f{kind.name}|f{other.name}",
                                           "smt" if other.threads > 1 else "nosmt"])),
            (0.05, f"--nodelist={kind.nodes[0]}"), (0.05, f"--exclude={other.nodes[-1]}"),
            (0.06, f"--licenses=tool:{self.near('license/tool', 8)}"),
        ] if chance(share)]

    def request(self) -> Request:
        pick, chance = self.random.choice, self.chance
        partition = pick(["p1", "p1", "p2", "p3"])
        common = [f"--partition={partition}"] * (partition != "p1" or chance(0.3))
        user = "lab2" if partition != "p3" and chance(0.2) else "lab1"
        if chance(0.3 if user == "lab1" else 0.03):
            common.append("--account=two")
        if chance(0.3):
            common.append("--qos=" + pick(["q2"] * 6 + ["q1", "q3"] + ["q1,q2"] * 2 * (self.release >= (24, 11))))
        if chance(0.7):
            minutes = pick([10, 10, 30, 30, pick(TIMES), pick(TIMES), pick(TIMES) + 1] * 3 + [0])
            common.append(f"--time={minutes}")
            if minutes > 10 and chance(0.15):
                common.append(f"--time-min={pick([10, minutes // 2])}")
        if chance(0.04):
            options = common + self.component(partition) + [":"] + common + self.component(partition)
            return Request(user, tuple(options))
        if chance(0.1):
            second = pick([name for name in self.site.partitions if name != partition])
            common = [o for o in common if "--partition" not in o] + [f"--partition={partition},{second}"]
        if chance(0.05):
            common.append(pick(["--array=1-2", "--array=0-500%2"]))
        return Request(user, tuple(common + self.component(partition)))
