"""sgate limits and sgate why beside sacctmgr and squeue, at two sizes."""
import os
import subprocess
import time

from harness.cluster import Cluster

from .large import add_associations, fill_queue, large_site

COMMANDS = [("sgate limits", "lab3"), ("sacctmgr -n show assoc", "lab3"), ("sgate why", "lab3"),
            ("sgate why --all", "root"), ("squeue", "lab3")]


def cost(cluster: Cluster, command: str, user: str) -> tuple[float, float]:
    """Seconds, and peak MiB."""
    start = time.monotonic()
    process = cluster.spawn(command, user, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.monotonic() - start, usage.ru_maxrss / 1024


def commands(size: float) -> None:
    results = []
    for factor in (1, 10):
        with Cluster(large_site(1000)) as cluster:
            add_associations(cluster, 5000 * factor)
            fill_queue(cluster, int(10_000 * factor * size))
            results.append([min(cost(cluster, *command) for _ in range(3)) for command in COMMANDS])
    for (command, _), small, large in zip(COMMANDS, *results):
        print(f"{command}: {small[0]:.2f} s, {small[1]:.0f} MiB; at ten times the size {large[0]:.2f} s "
              f"({large[0] / small[0]:.1f}x), {large[1]:.0f} MiB ({large[1] / small[1]:.1f}x)")
