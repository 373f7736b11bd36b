"""sgate submit --split: how full it keeps a cap, what it asks of the controller, and whether it survives faults."""
import re
import time
from statistics import mean

from harness.cluster import Cluster
from harness.site import Site
from harness.split import most_at_once, runs_of, split_under_faults, write_script

CAP = 100


def capped_site() -> Site:
    return Site.live(["add account lab", f"add user lab1 Account=lab MaxSubmitJobs={CAP}"],
                     "MessageTimeout=2\nMaxArraySize=5001\n")


def fullness(size: float) -> None:
    tasks = int(1000 * size)
    with Cluster(capped_site()) as cluster:
        write_script(cluster, "work.sh", "sleep $((2 + SLURM_ARRAY_TASK_ID % 5))")
        started, samples = time.monotonic(), []
        client = cluster.spawn(f"sgate submit --split --parsable -a 1-{tasks} work.sh")
        while client.poll() is None:
            time.sleep(0.2)
            samples.append(len(cluster.queue(options="-r -t PD,R,CF")))
        seconds = time.monotonic() - started
        calls = sum(map(int, re.findall(r"(?m)^\s+lab1 .*count:(\d+)", cluster.admin("sdiag"))))
        print(f"{len(runs_of(cluster, 'work.sh'))} of {tasks} tasks ran, in {len(client.communicate()[0].split())} "
              f"slices; the cap was {mean(samples) / CAP:.1%} full, with {calls / seconds:.1f} calls a second")


def under_faults(size: float) -> None:
    tasks = int(5000 * size)
    with Cluster(capped_site()) as cluster:
        runs, faults = split_under_faults(cluster, f"0-{tasks - 1}%50", seed=1)
        print(f"{len(runs)} runs of {len({run.task for run in runs})} of the {tasks} indices, "
              f"at most {most_at_once(runs)} at once; {dict(faults)}")
