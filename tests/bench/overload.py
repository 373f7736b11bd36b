"""The controller under faults and floods."""
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

from harness.cluster import Cluster
from harness.faults import submit_under_faults
from harness.site import Site
from harness.tools import call, client_command

from .large import add_associations, large_site


def exactly_once(size: float) -> None:
    def run(command: str) -> str:
        with Cluster(Site.live(extra="MessageTimeout=2\nMinJobAge=3600\n")) as cluster:
            told, runs, faults = submit_under_faults(cluster, command, 20, int(50 * size), seed=1)
        right = sum([name, job] in runs for name, job in told.items())
        return f"{command}: {len(told)} submissions, {len(runs)} runs, {right} right ids; {dict(faults)}"
    with ThreadPoolExecutor(2) as pool:
        print("\n".join(pool.map(run, ["sgate submit", "sbatch"])))


def bystander(size: float) -> None:
    site = large_site(1000)
    site.conf = site.conf.replace("defer,sched_interval=3600,bf_interval=3600", "batch_sched_delay=3")
    with Cluster(site) as cluster:
        add_associations(cluster, 100)
        for name, rules, flooders in (("no flood", "", 0), ("flood", "", 8),
                                      ("flood, SubmitRate=10/1", "User=lab3 SubmitRate=10/1\n", 8)):
            cluster.write_policy("", rules)
            cluster.restart()
            flood = [cluster.spawn(client_command(1_000_000, "priority=4294967294", "num_tasks=8"), "lab3",
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(flooders)]
            times = []
            try:
                for _ in range(int(200 * size)):
                    time.sleep(0.05)
                    times.append(call(cluster, 1)[0][1] / 1000)
            finally:
                for client in flood:
                    client.kill()
                    client.wait()
            print(f"{name}: median {median(times):.1f} ms, 95th percentile {quantiles(times, n=20)[-1]:.1f} ms, "
                  f"{len(cluster.queue(options='-u lab3'))} jobs from the flood")
