"""What the gate costs the controller, with requests sent through libslurm."""
import shutil
import struct
from collections import defaultdict
from statistics import median

from harness.cluster import Cluster
from harness.tools import call, compiled

from .large import add_associations, cpu_microseconds, fill_queue, large_site, resident_mib

JOB = ("num_tasks=8", "time_limit=30", "partition=main")
LUA = """
function slurm_job_submit(job, partitions)
    local partition = partitions[job.partition or "main"]
    if job.time_limit ~= slurm.NO_VAL and job.time_limit > partition.max_time then
        slurm.log_user("too long"); return slurm.ERROR
    end
    if job.min_nodes ~= slurm.NO_VAL and job.min_nodes > partition.max_nodes then
        slurm.log_user("too large"); return slurm.ERROR
    end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""


def load(cluster: Cluster, plugin: str, keep_jobs: bool = False) -> None:
    for side in ("before", "after"):
        target = cluster.plugins / f"job_submit_{side}.so"
        if not target.exists():
            shutil.copy(compiled("stopwatch", "-shared", "-fPIC", f"-DSIDE={side}"), target)
    (cluster.dir / "job_submit.lua").write_text(LUA)
    (cluster.dir / "watch").write_bytes(bytes(24))
    cluster.controller_env = {"STOPWATCH": str(cluster.dir / "watch")}
    cluster.restart(",".join(filter(None, ["before", plugin, "after"])), keep_jobs)


def measure(cluster: Cluster, count: int, *fields: str, user: str = "lab1") -> tuple[float, float]:
    """Microseconds of CPU for each call: in the whole controller, and in the hook."""
    def watch() -> int:
        return struct.unpack("qqq", (cluster.dir / "watch").read_bytes())[1]
    call(cluster, 100, *fields, user=user)
    cpu, hook = cpu_microseconds(cluster), watch()
    accepted = {error == 0 for error, _ in call(cluster, count, *fields, user=user)}
    assert accepted == {user == "lab1"}
    return (cpu_microseconds(cluster) - cpu) / count, (watch() - hook) / count / 1000


def hook_cost(size: float) -> None:
    figures = defaultdict(list)
    with Cluster(large_site(1000)) as cluster:
        add_associations(cluster, 5000)
        for _ in range(5):
            for plugin in ("", "lua", "sgate"):
                load(cluster, plugin)
                whole, hook = measure(cluster, int(2000 * size), *JOB)
                figures[plugin, "whole"].append(whole)
                figures[plugin, "hook"].append(hook)
                call(cluster, 1, user="lab2")
                figures[plugin, "refusal"].append(measure(cluster, int(3000 * size), *JOB, user="lab2")[0])
    value = {key: median(rounds) for key, rounds in figures.items()}
    print(f"plain slurmctld: {value['', 'whole']:.0f} us accepted, {value['', 'refusal']:.0f} us refused")
    for plugin in ("lua", "sgate"):
        hook = value[plugin, "hook"] - value["", "hook"]
        print(f"{plugin}: hook {hook:.1f} us, {hook / value['', 'whole']:.1%} of Slurm's work; "
              f"submit-cap refusal {value[plugin, 'refusal'] / value['', 'refusal']:.2f}x")


def scale(size: float) -> None:
    costs = []
    for factor in (1, 10):
        with Cluster(large_site(1000 * factor)) as cluster:
            add_associations(cluster, 5000 * factor)
            fill_queue(cluster, int(10_000 * factor * size))
            hook, memory = {}, {}
            for plugin in ("", "sgate"):
                load(cluster, plugin, keep_jobs=True)
                hook[plugin] = median(measure(cluster, 300, *JOB)[1] for _ in range(5))
                # These make the gate build its indices of associations and of jobs.
                call(cluster, 2, *JOB, "spank=_SLURM_SPANK_OPTION_sgate_once=k")
                call(cluster, 2, user="lab2")
                memory[plugin] = resident_mib(cluster)
            costs.append(hook["sgate"] - hook[""])
            print(f"{factor}x: hook {costs[-1]:.1f} us; resident {memory['']:.0f} MiB without the gate, "
                  f"{memory['sgate'] - memory['']:+.1f} MiB with it", flush=True)
    print(f"growth, Slurm's look-ups included: {costs[1] / costs[0]:.2f}x")


def many_rules(size: float) -> None:
    selectors = ["User={n}", "Account=a{n}", "Partition=p{n}", "QOS=q{n} Partition=main", "Account=a{n} Partition=main"]
    texts = {1: "MaxNodes=8\n"}
    texts[10_000] = texts[1] + "".join(f"{selectors[n % 5].format(n=n)} MaxNodes=2\n" for n in range(1, 10_000))
    rounds = defaultdict(list)
    with Cluster(large_site(1000)) as cluster:
        add_associations(cluster, 100)
        for _ in range(5):
            for count, text in texts.items():
                cluster.write_policy("", text)
                load(cluster, "sgate")
                assert f"{count} rules" in cluster.log()
                rounds[count].append(measure(cluster, int(1500 * size), *JOB))
    few, many = ([median(column) for column in zip(*rounds[count])] for count in texts)
    print(f"hook: {few[1]:.1f} us with 1 rule, {many[1]:.1f} us with 10,000; "
          f"whole submission {many[0] / few[0]:.2f}x")
