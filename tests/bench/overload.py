"""The controller under faults, floods and long use."""
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

from harness.cluster import Cluster
from harness.faults import submit_under_faults
from harness.site import CLOUD, Site
from harness.tools import call, client_command

from . import meters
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


def soak(size: float) -> None:
    site = Site(CLOUD + """
        MinJobAge=2
        MaxJobCount=200000
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=100
        NodeName=n[1-64] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000
        PartitionName=main Nodes=ALL Default=YES MaxTime=60
        PartitionName=long Nodes=ALL
    """, ["add account lab MaxTRESPerJob=cpu=64", "add user lab1,lab3 Account=lab",
          "add user lab2 Account=lab MaxSubmitJobs=5"], enforce="associations,limits,qos,nojobs")
    total, sent, memory = int(500_000 * size), [0], []
    done = threading.Event()

    def submit(turn: int) -> None:
        while sent[0] < total:
            turn += 2
            for count, user, fields, accepted in (
                    (40, "lab1", ["num_tasks=6"], 40), (300, "lab2", [], None), (60, "lab1", ["num_tasks=65"], 0),
                    (300, "lab3", [f"spank=_SLURM_SPANK_OPTION_sgate_once={turn}"], None),
                    (100, "lab1", ["time_limit=61"], 0), (200, "lab1", ["account=none"], 0)):
                errors = [error for error, _ in call(cluster, count, *fields, user=user)]
                assert accepted is None or errors.count(0) == accepted, (fields, set(errors))
                sent[0] += count
            cluster.run("scancel -p main")

    def change() -> int:
        turn = 0
        while not done.wait(3):
            turn += 1
            cluster.set_policy("", f"Layout=balanced MaxNodes={8 + turn % 2}\nGroup=students MaxSubmitNodes=500\n")
            cluster.admin(f"sacctmgr -i {'add' if turn % 2 else 'delete'} user lab9 Account=lab")
            if turn % 10 == 5:
                cluster.daemons["slurmdbd"].stop()
                time.sleep(10)
                cluster.start_database()
            memory.append((sent[0], meters.resident_mib(cluster), meters.plugin_mib(cluster)[0]))
        return turn

    with Cluster(site) as cluster, ThreadPoolExecutor(3) as pool:
        meters.restart_with_heap_count(cluster)
        changes = pool.submit(change)
        try:
            list(pool.map(submit, (0, 1)))
        finally:
            done.set()
        print(f"{sent[0]} submissions, {changes.result()} reconfigures, {cluster.log().count('internal fault')} faults")
    for column, name in ((1, "slurmctld, resident"), (2, "the plugin's heap")):
        fifths = [[row[column] for row in memory if row[0] * 5 // (sent[0] + 1) == fifth] for fifth in range(5)]
        print(f"{name}, MiB by fifth of the run:", ", ".join(f"{median(part):.2f}" for part in fifths if part))
