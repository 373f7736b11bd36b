"""A search for the call that costs the controller most, on a cluster with many node kinds and a long queue.

Each call goes to a controller with the gate and then to one without. Costs are the controller's CPU time, and
the least of a few tries. With a long queue Slurm's own work on a job hides the gate's, so the search goes by the
time in the gate's hooks, and only the dearest calls are then also made without it. So is every call that is slow
in all, since a rewrite can make work for Slurm. The gate's first try is shown too, as a repeat may find its work done.
"""
import random
import re
import signal
import subprocess
import time
import uuid
from dataclasses import replace
from statistics import median
from typing import Callable, Iterator, NamedTuple, Optional, Sequence

from harness.cluster import Cluster
from harness.daemon import wait_for

from . import meters
from .candidates import (EVERY_RULE, HARD_CASES, KNOWN_POLICIES, NEW_KEY, ORDINARY, SUMMED_CAP, Call, known_calls,
                         neighbour, random_call, random_policy)
from .varied import USER, Pair, Scale, varied_pair

SEED = 1
REPEATS = 3
REPEAT_BELOW_MS = 300  # Noise does not matter in a dearer call.
DEAREST = 3  # calls of each policy that are measured again, and beside plain Slurm
SLOW_MS = 100  # So is every call that costs the controller more than this.
CALL_TIMEOUT = 20  # seconds
LOG_PERIOD = 10  # The gate sums the calls that ran out of steps over this many seconds.


class Effort(NamedTuple):
    """The counts of calls are for each policy. A slow gate cuts a policy's search short, and the report says so."""
    random_policies: int
    random_calls: int
    neighbours: int
    seconds_per_policy: float

    @staticmethod
    def of(size: float) -> "Effort":
        return Effort(max(2, int(8 * size)), max(10, int(40 * size)), max(5, int(20 * size)), max(10, 90 * size))


class Cost(NamedTuple):
    milliseconds: float
    exit_code: Optional[int]  # None if the call timed out. It then costs at least `milliseconds`.
    in_hooks: float  # milliseconds


def cheapest(costs: Sequence[Cost]) -> Cost:
    return min(costs, key=lambda cost: (cost.exit_code is None, cost.milliseconds))


class Row(NamedTuple):
    what: str
    gated_tries: Sequence[Cost]
    plain_tries: Sequence[Cost]

    @property
    def gated(self) -> Cost:
        return cheapest(self.gated_tries)

    @property
    def plain(self) -> Cost:
        return cheapest(self.plain_tries)

    @property
    def first_try(self) -> float:
        return self.gated_tries[0].in_hooks

    @property
    def in_hooks(self) -> float:
        return min(cost.in_hooks for cost in self.gated_tries)

    @property
    def ratio(self) -> float:
        return self.gated.milliseconds / self.plain.milliseconds


def cost_of(cluster: Cluster, command: str) -> Cost:
    before, in_hooks = meters.request_microseconds(cluster), meters.all_hooks_microseconds(cluster)

    def so_far(exit_code: Optional[int]) -> Cost:
        return Cost((meters.request_microseconds(cluster) - before) / 1000, exit_code,
                    (meters.all_hooks_microseconds(cluster) - in_hooks) / 1000)
    try:
        result = cluster.run(command.replace(NEW_KEY, uuid.uuid4().hex), USER, timeout=CALL_TIMEOUT)
    except subprocess.TimeoutExpired:
        cost = so_far(None)
        # The controller is still at work on the call, which would be charged to the next one.
        cluster.daemons["slurmctld"].stop(signal.SIGKILL)
        cluster.start_controller()
        settle(cluster)
        return cost
    return so_far(result.returncode)


def tries(cluster: Cluster, commands: Sequence[str]) -> list[Cost]:
    costs = []
    for command in commands:
        costs.append(cost_of(cluster, command))
        if costs[-1].exit_code is None or cheapest(costs).milliseconds > REPEAT_BELOW_MS:
            break
    return costs


def commands_of(call: Call) -> tuple[str, str]:
    """With the gate and without. Plain Slurm has no --once, and its nearest thing to a check is --test-only."""
    gated = call.line() + " --wrap true" * (call.command != "sgate limits")
    return gated, re.sub(rf"--once=({re.escape(NEW_KEY)}|\w+)", "", gated).replace("sgate check", "sbatch --test-only")


def describe(call: Call) -> str:
    """Long lists are given by their length."""
    text = " ".join([call.command, *filter(None, call.options)]).replace(NEW_KEY, "NEW")
    text = re.sub(r"p\d+(,p\d+){3,}", lambda names: f"<{names[0].count(',') + 1} partitions>", text)
    text = re.sub(r"n\[\d+(,\d+){3,}\]", lambda names: f"<{names[0].count(',') + 1} nodes>", text)
    return text + f" (as {call.components} components)" * (call.components > 1)


def measure(pair: Pair, call: Call, label: str) -> Row:
    gated, plain = (tries(cluster, [command] * REPEATS) for cluster, command in zip(pair, commands_of(call)))
    return Row(f"{label}: {describe(call)}", gated, plain)


def settle(cluster: Cluster) -> None:
    """Returns once the controller has finished what an event made it do."""
    def is_quiet() -> bool:
        before = meters.request_microseconds(cluster)
        time.sleep(0.1)
        return meters.request_microseconds(cluster) - before < 1000
    wait_for(is_quiet, "the controller to be idle")


def set_rules(pair: Pair, rules: str) -> None:
    pair.gated.set_policy("", rules + "\n")
    if "faulty" in pair.gated.log():
        raise RuntimeError(f"the gate does not take these rules:\n{rules}")
    settle(pair.gated)


def hard_cases(pair: Pair) -> list[Row]:
    rows = []
    for rules, call in [("", ORDINARY), *HARD_CASES]:
        set_rules(pair, rules)
        rows.append(measure(pair, call, rules or "no rules"))
    for rules in (SUMMED_CAP, f"{SUMMED_CAP} Mode=log"):
        set_rules(pair, rules)
        rows.append(measure(pair, ORDINARY, rules))
        rows.append(first_after(pair, update_partition, ORDINARY, f"{rules}, after a partition update"))
    return rows


def search(cluster: Cluster, scale: Scale, effort: Effort, chance: random.Random) -> Iterator[tuple[Call, Cost]]:
    """The known calls, random ones, and then neighbours of the random one that is dearest in the hooks."""
    for call in known_calls(scale):
        yield call, cost_of(cluster, commands_of(call)[0])
    in_hooks: dict[Call, float] = {}
    for number in range(effort.random_calls + effort.neighbours):
        call = (random_call(chance, scale) if number < effort.random_calls
                else neighbour(max(in_hooks, key=in_hooks.__getitem__), chance, scale))
        cost = cost_of(cluster, commands_of(call)[0])
        in_hooks[call] = cost.in_hooks
        yield call, cost


def search_policies(pair: Pair, scale: Scale, effort: Effort) -> list[Row]:
    chance = random.Random(SEED)
    policies = [*KNOWN_POLICIES, EVERY_RULE, *(random_policy(chance, scale) for _ in range(effort.random_policies))]
    rows: list[Row] = []
    all_costs = []
    for number, rules in enumerate(policies, 1):
        set_rules(pair, rules)
        costs, deadline, note = {}, time.monotonic() + effort.seconds_per_policy, ""
        for call, cost in search(pair.gated, scale, effort, random.Random(f"{SEED} {number}")):
            if cost.in_hooks > 0:  # otherwise sbatch itself refused it
                costs[call] = cost
            if time.monotonic() > deadline:
                note = ", cut short"
                break
        all_costs += [cost.in_hooks for cost in costs.values()]
        ranked = sorted(costs, key=lambda call: -costs[call].in_hooks)
        rows += [measure(pair, call, f"policy {number}") for rank, call in enumerate(ranked)
                 if rank < DEAREST or costs[call].milliseconds > SLOW_MS]
        lines = rules.splitlines() or ["no rules"]
        more = f"; {len(lines) - 3} more lines" * (len(lines) > 3)
        print(f"policy {number} ({len(costs)} calls{note}): {'; '.join(lines[:3])}{more}")
    print(f"In the hooks, at the first try of {len(all_costs)} calls: median {median(all_costs):.2f} ms, "
          f"most {max(all_costs):.2f} ms, over 5 ms {sum(cost > 5 for cost in all_costs)}")
    return rows


def update_partition(cluster: Cluster) -> None:
    """Each update is a real change of MaxTime."""
    hours = 37 if "MaxTime=1-12:00:00" in cluster.admin("scontrol show partition p1") else 36
    cluster.admin(f"scontrol update PartitionName=p1 MaxTime={hours}:00:00")


def first_after(pair: Pair, event: Callable[[Cluster], object], call: Call, label: str) -> Row:
    """The call is made once, as a repeat would find the gate's indices built."""
    costs = []
    for cluster, command in zip(pair, commands_of(call)):
        event(cluster)
        settle(cluster)
        costs.append([cost_of(cluster, command)])
    return Row(f"{label}: {describe(call)}", *costs)


def first_after_events(pair: Pair) -> list[Row]:
    def reconfigure(cluster: Cluster) -> object:
        return cluster.reconfigure() if cluster is pair.gated else cluster.admin("scontrol reconfigure")
    events: dict[str, Callable[[Cluster], object]] = {
        "a restart": lambda cluster: cluster.restart(keep_jobs=True),
        "a partition update": update_partition,
        "a node update": lambda cluster: cluster.admin("scontrol update NodeName=n1 AvailableFeatures=amd,rack0,new"),
        "a reconfigure": reconfigure}
    call = Call("sbatch", (f"--once={NEW_KEY}", "-n 8", "-t 30"))
    pair.gated.write_policy("", EVERY_RULE + "\n")
    rows = [first_after(pair, event, call, f"after {name}") for name, event in events.items()]
    return rows + [measure(pair, call, "with no event")]


def array_updates(pair: Pair, scale: Scale) -> list[Row]:
    """Task 0 is left out of the updates, so that the first makes Slurm split the array into a record for each task."""
    set_rules(pair, SUMMED_CAP)
    arrays = [cluster.submit(f"--hold -t 60 -a 0-{scale.array_tasks}", USER) for cluster in pair]
    tasks = f"[1-{scale.array_tasks}]"
    rows = []
    for changes, note in ((["TimeLimit=50"], ", which splits the array"),
                          ([f"TimeLimit={40 - n}" for n in range(REPEATS)], ""),
                          ([f"NumCPUs={2 + n}" for n in range(REPEATS)], "")):
        costs = [tries(cluster, [f"scontrol update JobId={array}_{tasks} {change}" for change in changes])
                 for cluster, array in zip(pair, arrays)]
        rows.append(Row(f"{scale.kinds} kinds: scontrol update JobId=N_{tasks} {changes[0]}{note}", *costs))
        exit_codes = {cost.exit_code for each in costs for cost in each}
        if None in exit_codes:
            break  # The controller was killed, perhaps before it had saved the array.
        if exit_codes != {0}:
            raise RuntimeError(f"this update failed: {rows[-1].what}")
    return rows


def out_of_steps(cluster: Cluster) -> int:
    """The sum of the counts that the gate has logged. It loses the latest count if the controller is ended."""
    time.sleep(LOG_PERIOD + 1)
    cluster.submit("--hold", USER)  # The gate may log only when it is called.
    return sum(map(int, re.findall(r"sgate: out of steps: count=(\d+)", cluster.log())))


def print_table(title: str, rows: Sequence[Row]) -> None:
    print(f"\n{title}\n{'sgate ms':>10} {'plain ms':>9} {'ratio':>8} {'in hooks':>9} {'first try':>10}  exits")
    for row in rows:
        exits = "/".join("-" if cost.exit_code is None else str(cost.exit_code) for cost in (row.gated, row.plain))
        print(f"{row.gated.milliseconds:10.2f} {row.plain.milliseconds:9.2f} {row.ratio:8.2f} "
              f"{row.in_hooks:9.2f} {row.first_try:10.2f}  {exits:5}  {row.what}")


def print_search(rows: Sequence[Row]) -> None:
    print_table("The dearest calls in the hooks", sorted(rows, key=lambda row: -row.in_hooks)[:10])
    print_table("The dearest calls beside plain Slurm", sorted(rows, key=lambda row: -row.ratio)[:5])
    print_table("The calls to which the gate adds most",
                sorted(rows, key=lambda row: row.plain.milliseconds - row.gated.milliseconds)[:10])
    print(f"Of these {len(rows)} calls, over 5 ms: {sum(row.gated.milliseconds > 5 for row in rows)}; "
          f"over 10 times plain Slurm: {sum(row.ratio > 10 for row in rows)}; "
          f"over both: {sum(row.gated.milliseconds > 5 and row.ratio > 10 for row in rows)}")


def dearest(size: float) -> None:
    scale = Scale.of(size)
    print(f"{scale.kinds} node kinds, {scale.nodes} nodes, {scale.partitions} partitions, {scale.jobs} queued jobs")
    print(f"An exit of - is a call that was ended after {CALL_TIMEOUT} s, and costs more than is shown.")
    with varied_pair(scale) as pair:
        print_table("The ordinary job and the hard cases", hard_cases(pair))
        print()
        print_search(search_policies(pair, scale, Effort.of(size)))
        print_table(f"The first call after an event, under {EVERY_RULE}", first_after_events(pair))
        updates = array_updates(pair, scale)
        exhausted = out_of_steps(pair.gated)
    # On few nodes Slurm's own work for each task is least, so that the gate's share is greatest.
    small = replace(scale, kinds=2, partitions=1, jobs=100)
    with varied_pair(small) as pair:
        updates += array_updates(pair, small)
    print_table(f"Updates of an array by its owner, under {SUMMED_CAP}", updates)
    print(f"\nCalls at {scale.kinds} kinds that the gate logged as out of steps, repeats included: {exhausted}")
