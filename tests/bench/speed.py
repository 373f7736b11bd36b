"""What the gate costs the controller, with requests sent through libslurm.

The controllers that are compared run side by side and take turns, so that each ratio is between
figures from the same second.
"""
import contextlib
import time
from statistics import mean, quantiles
from typing import Iterator, NamedTuple, Optional, Sequence

from harness.cluster import Cluster
from harness.tools import call

from . import meters
from .large import add_associations, fill_queue, large_site

JOB = ("num_tasks=8", "time_limit=30", "partition=main")
TURN = 50  # submissions
WARM_UP = 5  # rounds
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


class Cost(NamedTuple):
    """Microseconds of CPU for each submission."""
    whole: float
    hook: float


@contextlib.contextmanager
def timed_cluster(plugin: str, factor: int = 1, jobs: int = 0, rules: Optional[str] = None) -> Iterator[Cluster]:
    with Cluster(large_site(1000 * factor)) as cluster:
        add_associations(cluster, 5000 * factor)
        fill_queue(cluster, jobs)
        (cluster.dir / "job_submit.lua").write_text(LUA)
        cluster.write_policy("", rules)
        meters.restart_with_stopwatch(cluster, plugin)
        call(cluster, 1, user="lab2")  # up to that user's cap
        yield cluster


def take_turn(cluster: Cluster, fields: Sequence[str], refused: bool = False) -> Cost:
    cpu, hook = meters.cpu_microseconds(cluster), meters.hook_microseconds(cluster)
    calls = call(cluster, TURN, *fields, user="lab2" if refused else "lab1")
    assert {error != 0 for error, _ in calls} == {refused}
    return Cost((meters.cpu_microseconds(cluster) - cpu) / TURN, (meters.hook_microseconds(cluster) - hook) / TURN)


def take_turns(clusters: Sequence[Cluster], size: float, *fields: str, refused: bool = False) -> list[list[Cost]]:
    """For each cluster, the cost in each round. No two requests of a turn are the same."""
    rounds = [[take_turn(cluster, ["partition=main", f"num_tasks={1 + turn % 60}", "time_limit=30+", *fields], refused)
               for cluster in clusters] for turn in range(WARM_UP + int(100 * size))]
    return [list(costs) for costs in zip(*rounds[WARM_UP:])]


def hooks(costs: Sequence[Cost], plain: Sequence[Cost]) -> list[float]:
    """Without a plugin, the stopwatch shows its own cost."""
    return [own.hook - none.hook for own, none in zip(costs, plain)]


def wholes(costs: Sequence[Cost]) -> list[float]:
    return [cost.whole for cost in costs]


def ratio(these: Sequence[float], those: Sequence[float], form: str = ".2f") -> str:
    """Of the sums, with the middle half of the rounds."""
    low, _, high = quantiles(a / b for a, b in zip(these, those))
    return f"{sum(these) / sum(those):{form}} ({low:{form}} to {high:{form}})"


def hook_cost(size: float) -> None:
    with timed_cluster("") as plain, timed_cluster("lua") as lua, timed_cluster("sgate") as sgate:
        clusters = [plain, lua, sgate]
        none, *others = map(wholes, take_turns(clusters, size, refused=True))
        print(f"over a submit cap: plain Slurm {mean(none):.0f} us, "
              f"lua {ratio(others[0], none)}, sgate {ratio(others[1], none)}")
        for name, fields in (("ordinary", []), ("--exclusive", ["shared=0"])):
            none, *others = take_turns(clusters, size / 2, *fields)
            print(f"accepted, {name}: plain Slurm {mean(wholes(none)):.0f} us")
            for plugin, costs in zip(("lua", "sgate"), others):
                print(f"  {plugin}: hook {mean(hooks(costs, none)):.1f} us, "
                      f"{ratio(hooks(costs, none), wholes(none), '.1%')}")


def instructions(cluster: Cluster) -> tuple[float, float]:
    """For one accepted job: the gate's own, and those of Slurm's look-ups."""
    def warm_up() -> None:
        call(cluster, 5, *JOB)
        time.sleep(1)  # the gate trusts no picture of the cluster from the second of a change
        call(cluster, 5, *JOB)
    counts = meters.hook_instructions(cluster, warm_up, lambda: call(cluster, TURN, *JOB))
    return counts["own"] / TURN, counts["slurm"] / TURN


def scale(size: float) -> None:
    with (timed_cluster("") as plain, timed_cluster("sgate", 1, int(10_000 * size)) as small,
          timed_cluster("sgate", 10, int(100_000 * size)) as large):
        none, *others = take_turns([plain, small, large], size)
        few, many = (hooks(costs, none) for costs in others)
        print(f"hook with Slurm's look-ups: {mean(few):.1f} us, at ten times the size {mean(many):.1f} us; "
              f"growth {ratio(many, few)}")
        for name, cluster in (("1x", small), ("10x", large)):
            meters.restart_with_heap_count(cluster)
            # These make the gate build its indices of jobs and of associations.
            call(cluster, 2, *JOB, "spank=_SLURM_SPANK_OPTION_sgate_once=k")
            call(cluster, 2, user="lab2")
            print(f"{name}: the plugin's heap peaks at {meters.plugin_mib(cluster)[1]:.1f} MiB")
            own, slurm = instructions(cluster)
            print(f"{name}: {own:.0f} instructions of its own, {slurm:.0f} in Slurm's look-ups")


def rules(size: float) -> None:
    selectors = ["User={n}", "Account=a{n}", "Partition=p{n}", "QOS=q{n} Partition=main", "Account=a{n} Partition=main"]
    others = "".join(f"{selectors[n % 5].format(n=n)} MaxNodes=2\n" for n in range(1, 10_000))
    policies = {"no rule": None, "MaxNodes": "MaxNodes=8\n", "MaxNodes and 9,999 other rules": "MaxNodes=8\n" + others,
                "Layout": "Layout=balanced\n", "MaxSubmitCores": "MaxSubmitCores=1000000\n"}
    with contextlib.ExitStack() as stack:
        clusters = [stack.enter_context(timed_cluster(""))]
        clusters += [stack.enter_context(timed_cluster("sgate", rules=text)) for text in policies.values()]
        assert "10000 rules" in clusters[3].log()
        none, *others = take_turns(clusters, size * 0.4)
    for name, costs in zip(policies, others):
        print(f"{name}: hook {mean(hooks(costs, none)):.1f} us, whole submission {ratio(wholes(costs), wholes(none))}")
