"""An array that runs through `sgate submit --split`, and what its tasks record."""
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from .cluster import Cluster
from .daemon import wait_for
from .faults import LossyProxy, disturb


class Run(NamedTuple):
    task: int
    whole: str  # the count, the lowest index and the highest, as the task saw them
    start: float
    end: float


def write_script(cluster: Cluster, name: str, work: str = "true", options: str = "") -> None:
    """Each task adds a line to NAME.ran."""
    (cluster.work / f"{name}.ran").touch()
    (cluster.work / f"{name}.ran").chmod(0o666)
    (cluster.work / name).write_text(
        f"#!/bin/sh\n#SBATCH -o /dev/null {options}\nstart=$(date +%s.%N)\n{work}\ncode=$?\n"
        "echo $SLURM_ARRAY_TASK_ID $SLURM_ARRAY_TASK_COUNT,$SLURM_ARRAY_TASK_MIN,$SLURM_ARRAY_TASK_MAX "
        f"$start $(date +%s.%N) >> {name}.ran\nexit $code\n")


def runs_of(cluster: Cluster, name: str) -> list[Run]:
    wait_for(lambda: not cluster.queue(), "the last tasks", 600)
    rows = (line.split() for line in (cluster.work / f"{name}.ran").read_text().splitlines())
    return sorted(Run(int(task), whole, float(start), float(end)) for task, whole, start, end in rows)


def most_at_once(runs: list[Run]) -> int:
    return max(sum(other.start <= run.start < other.end for other in runs) for run in runs)


def split_under_faults(cluster: Cluster, array: str, seed: int) -> tuple[list[Run], Counter[str]]:
    """Kills and restarts the command until it ends by itself. The cluster needs MessageTimeout=2."""
    counts: Counter[str] = Counter()
    chance, loss = random.Random(seed), random.Random(seed)

    def drops() -> bool:
        dropped = loss.random() < 0.1
        counts["dropped replies"] += dropped
        return dropped

    env = LossyProxy(cluster, drops).env
    # Slurm itself reruns a job whose launch a stall has interrupted, unless it is told not to.
    write_script(cluster, "faults.sh", options="--no-requeue")
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        disturber = pool.submit(disturb, cluster, seed, stop, counts, (3, 9))
        try:
            while True:
                client = cluster.spawn(f"sgate submit --split --max-wait=1h -Q -a {array} faults.sh", env=env)
                try:
                    errors = client.communicate(timeout=chance.expovariate(1 / 4))[1]
                except subprocess.TimeoutExpired:
                    client.send_signal(signal.SIGKILL)
                    errors = client.communicate()[1]
                if client.returncode != -signal.SIGKILL:
                    break
                counts["kills"] += 1
                if time.time() - (cluster.work / "faults.sh.ran").stat().st_mtime > 240:
                    raise TimeoutError("no task has run for four minutes")
        finally:
            stop.set()
        disturber.result()
    if client.returncode:
        raise RuntimeError(errors)
    return runs_of(cluster, "faults.sh"), counts
