"""The demo's story of an admin who tries sgate: audit, draft, trial, score, enforce."""
import random
import time

from .cluster import Cluster
from .history import PastJobs, add_history, ended_job
from .site import CLOUD, Site

SITE = Site(CLOUD + """
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=1000
    NodeName=n[1-32] Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=128000
    PartitionName=main Nodes=ALL Default=YES MaxTime=2-0 DefaultTime=60
    """, ["add account physics MaxTRESPerJob=cpu=256", "add account teaching MaxWall=4:00:00",
          "add user lab1,lab4 Account=physics", "add user lab2,lab3 Account=teaching"])
RAN = [("-n 32", "lab1"), ("-N 6 --exclusive", "lab4"), ("-n 4", "lab2"), ("-N 4", "lab3"), ("-N 1-4", "lab2")]
HOPELESS = [("-N 10 --exclusive", "lab1"), ("-t 8:00:00", "lab2"), ("-t 3-0", "lab4")]
DRAFT = "Group=students MaxNodes=2\nPartition=gpu MaxCores=16\n"


def type_in(cluster: Cluster, command: str, user: str = "root") -> None:
    print(f"\n{user}$ {command}")
    result = cluster.run(command.replace("job.sh", "--wrap 'sleep 600'"), user)
    print((result.stderr + result.stdout).replace(f"{cluster.work}/", ""), end="")


def seed_history(cluster: Cluster) -> None:
    draw = random.Random(1)
    add_history(cluster, [
        *(PastJobs(ended_job(cluster, *job, True), draw.randint(50, 900), 28, 600, 5400) for job in RAN),
        *(PastJobs(ended_job(cluster, *job, False), draw.randint(3, 25), 20, draw.randint(2, 40) * 3600)
          for job in HOPELESS)])
    for job in HOPELESS[:2]:
        cluster.submit(*job)
    time.sleep(1)


def tell() -> None:
    with Cluster(SITE, job_submit="", policy=None) as cluster:
        seed_history(cluster)
        (cluster.work / "draft.conf").write_text(DRAFT)
        print("\n===== 1. Audit: a cluster with a month of history, and no plugin")
        type_in(cluster, "sgate audit")
        print("\n===== 2. Draft: what would these rules have done?")
        type_in(cluster, "cat draft.conf")
        type_in(cluster, "sgate audit --rules draft.conf -A teaching")

        print("\n===== 3. Trial: the gate is loaded with mode=log, and users notice nothing")
        cluster.write_policy(f"mode=log rules={cluster.work}/draft.conf")
        cluster.restart(job_submit="sgate", keep_jobs=True)
        for arguments, user in [HOPELESS[0], *RAN[2:]]:
            type_in(cluster, f"sbatch {arguments} job.sh", user)
        time.sleep(2)
        print("\n===== 4. Score: was it ever wrong here?")
        type_in(cluster, "sgate audit --since 1m")

        print("\n===== 5. Enforce")
        cluster.set_policy(f"rules={cluster.work}/draft.conf")
        for arguments, user in (HOPELESS[0], RAN[3]):
            type_in(cluster, f"sbatch {arguments} job.sh", user)
        type_in(cluster, "sgate stats")
