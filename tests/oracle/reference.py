"""What plain Slurm does with requests: refuses them, starts them in some state, or never does."""
import random
import re
import time
from dataclasses import dataclass
from typing import Iterator, Sequence

from harness.cluster import Cluster
from harness.daemon import wait_for

from .requests import Request
from .sites import GeneratedSite


@dataclass
class Outcome:
    fate: str  # refused, starts or pends
    detail: str = ""  # the error, the allocation, or the reason on an empty cluster
    state: str = ""  # of the cluster when the job started


def submit(cluster: Cluster, request: Request, name: str) -> tuple[int, str]:
    """The job's id, or 0, and what sbatch said."""
    result = cluster.sbatch([f"--job-name={name}", *request.options], request.user)
    return int(result.stdout.split()[-1]) if result.returncode == 0 else 0, result.stderr


def backfill_cycles(cluster: Cluster) -> int:
    # Backfill skips its turn unless something has changed.
    cluster.admin("scontrol update PartitionName=blocker State=UP")
    return int(re.findall(r"Total cycles: *(\d+)", cluster.admin("sdiag"))[-1])


def started_jobs(cluster: Cluster, waiting: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Yields and cancels what starts, until a whole backfill cycle has started nothing."""
    quiet_since = backfill_cycles(cluster)
    deadline = time.monotonic() + 300
    seen, idle_rounds = quiet_since, 0
    while waiting:
        time.sleep(0.3)
        cycles = backfill_cycles(cluster)
        text = cluster.admin("squeue -ah -O Name:20,State:20,tres-alloc:200")
        rows = [row.split() for row in text.splitlines()]
        started = {row[0]: row[2] for row in rows if row[0] in waiting and row[1] == "CONFIGURING"}
        # Backfill counts no cycle while every pending job is held.
        seen, idle_rounds = cycles, idle_rounds + 1 if cycles == seen and not started else 0
        if started:
            cluster.run(["scancel", *(str(waiting.pop(name)) for name in started)])
            yield from started.items()
            quiet_since = backfill_cycles(cluster)
        elif ["blocker", "PENDING"] in [row[:2] for row in rows]:
            quiet_since, idle_rounds = cycles, 0
            if time.monotonic() > deadline:
                raise TimeoutError(f"a blocker does not start: {cluster.queue('%j %r')}")
        elif cycles >= quiet_since + 2 or idle_rounds > 12:
            return


def cluster_states(site: GeneratedSite) -> Iterator[tuple[list[str], float]]:
    """Which nodes are left, and what share of each one's cores; 0 leaves a single core."""
    everything = [node for kind in site.kinds for node in kind.nodes]
    for kind in site.kinds:
        for count in range(1, len(kind.nodes) + 1):
            yield kind.nodes[:count], 1
    if len(site.kinds) > 1:
        shuffler = random.Random(0)
        for count in (2, 2, 3, 3, 4, 5):
            yield shuffler.sample(everything, min(count, len(everything))), 1
    for share in (0.75, 0.5, 0.25, 0):
        yield everything, share
        for kind in site.kinds if len(site.kinds) > 1 else []:
            yield kind.nodes, share


def block(cluster: Cluster, site: GeneratedSite, free_nodes: list[str], free_share: float) -> None:
    """Occupies the rest of the cluster with root's jobs."""
    cluster.admin("scancel -p blocker")
    for kind in site.kinds:
        cores = kind.sockets * kind.cores
        taken = cores - max(1, int(cores * free_share))
        if "CR_Socket" in site.site.conf:
            taken -= taken % kind.cores
        partly = [node for node in kind.nodes if node in free_nodes and taken]
        wholly = [node for node in kind.nodes if node not in free_nodes]
        gpus = kind.gpus - max(1, int(kind.gpus * free_share))
        share = f"-c {taken * kind.threads}" + f" --gres=gpu:{gpus}" * (gpus > 0 and free_share != 0.75)
        for nodes, size in ((partly, share), (wholly, "--exclusive")):
            if nodes:
                cluster.submit(f"-p blocker -J blocker -w {','.join(nodes)} --ntasks-per-node=1 "
                               f"{size} -m block:block --mem=1", "root")


def observe(cluster: Cluster, site: GeneratedSite, requests: Sequence[Request]) -> list[Outcome]:
    """All requests queue together; whatever starts is cancelled to make room for the rest."""
    outcomes, waiting = {}, {}
    for index, request in enumerate(requests):
        job, said = submit(cluster, request, f"case{index}")
        outcomes[f"case{index}"] = Outcome("pends") if job else Outcome("refused", said)
        if job:
            waiting[f"case{index}"] = job

    def collect(state: str) -> None:
        for name, allocation in started_jobs(cluster, waiting):
            outcomes[name] = Outcome("starts", allocation, state)

    collect("no nodes blocked")
    reasons = dict(row.split(maxsplit=1) for row in cluster.queue("%j %r"))
    for name in waiting:
        outcomes[name].detail = reasons.get(name, "")

    # A job that Slurm cannot place can stall those behind it. These get their turn in order.
    stalled = [name for name in waiting if re.match("Priority|Resources|Nodes|None", reasons.get(name, ""))]
    others = {name: waiting.pop(name) for name in list(waiting) if name not in stalled}
    owners = {f"case{index}": request.user for index, request in enumerate(requests)}
    for name, job in others.items() if stalled else []:
        # Not as root: in newer releases an operator's update can exempt the job from limits.
        cluster.run(f"scontrol hold {job}", owners[name])
    while waiting:
        collect("no nodes blocked")
        if waiting:
            cluster.run(["scancel", str(waiting.pop(next(iter(waiting))))])
    waiting.update(others)

    for nodes, share in cluster_states(site):
        if not waiting:
            break
        block(cluster, site, nodes, share)
        # Slurm holds a job whose tasks it failed to lay out, though another state may suit it.
        for job, user, reason in (row.split(maxsplit=3)[1:] for row in cluster.queue("%Q %F %u %r") if row[:2] == "0 "):
            cluster.run(f"scontrol release {job}", user if reason == "JobHeldUser" else "root")
        collect(f"only {','.join(nodes)}, with {share:.0%} of their cores free")
    cluster.cancel_all()
    return list(outcomes.values())


def observe_afresh(cluster: Cluster, site: GeneratedSite, requests: Sequence[Request]) -> dict[int, Outcome]:
    """Submits anew in each state, as a failed try can leave a job with figures that stop it."""
    started: dict[int, Outcome] = {}
    everything = [node for kind in site.kinds for node in kind.nodes]
    for nodes, share in [(everything, 1.0), *cluster_states(site)]:
        if len(started) == len(requests):
            break
        cluster.cancel_all()
        block(cluster, site, nodes, share)
        wait_for(lambda: not cluster.queue(options="-t PD"), "the blockers")
        waiting = {str(index): submit(cluster, request, str(index))[0]
                   for index, request in enumerate(requests) if index not in started}
        for name, allocation in started_jobs(cluster, waiting):
            started[int(name)] = Outcome("starts", allocation, f"only {','.join(nodes)}, {share:.0%} free")
    return started
