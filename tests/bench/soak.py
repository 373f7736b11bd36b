"""Many mixed submissions to a controller under change."""
import itertools
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from harness.cluster import Cluster
from harness.site import CLOUD, Site
from harness.tools import call

from . import meters

SITE = Site(CLOUD + """
    MinJobAge=2
    MaxJobCount=200000
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    NodeName=n[1-64] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000
    PartitionName=main Nodes=ALL Default=YES MaxTime=60
    PartitionName=long Nodes=ALL
""", ["add account lab MaxTRESPerJob=cpu=64", "add user lab1,lab3,lab4 Account=lab",
      "add user lab2 Account=lab MaxSubmitJobs=5"], enforce="associations,limits,qos,nojobs")
CLIENTS = 4
REFUSALS = range(2000, 3000)  # other errors are those of a connection, which a reconfigure can drop


class Soak:
    def __init__(self, cluster: Cluster, total: int) -> None:
        self.cluster = cluster
        self.total = total
        self.answers: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()  # in the controller's log
        self.memory: list[tuple[int, float, float]] = []
        self.turns = itertools.count()
        self.done = threading.Event()

    def submit(self) -> None:
        while self.answers.total() < self.total:
            key = f"spank=_SLURM_SPANK_OPTION_sgate_once={next(self.turns)}"
            for count, user, fields, accepted in (
                    (40, "lab1", ["num_tasks=6"], True), (100, "lab4", ["num_tasks=6"], True),
                    (300, "lab2", [], None), (40, "lab3", ["num_tasks=6"], None), (220, "lab3", [key], None),
                    (60, "lab1", ["num_tasks=65"], False), (100, "lab1", ["time_limit=61+"], False),
                    (140, "lab1", ["account=none"], False)):
                for error, _ in call(self.cluster, count, *fields, user=user):
                    answer = "accepted" if error == 0 else "refused" if error in REFUSALS else "unanswered"
                    assert answer == "unanswered" or accepted in (None, error == 0), (fields, error)
                    self.answers[answer] += 1
            self.cluster.run("scancel -p main")

    def drain_log(self) -> None:
        self.errors.update(re.sub(r"\d+", "N", line)[:100] for line in re.findall(r"error: (.*)", self.cluster.log()))
        (self.cluster.dir / "slurmctld.log").write_text("")

    def change(self) -> int:
        turn = 0
        while not self.done.wait(3):
            turn += 1
            self.drain_log()
            self.cluster.set_policy("", f"User=lab1,lab3 Layout=balanced MaxNodes={8 + turn % 2}\n"
                                    "Group=students MaxSubmitNodes=60 SubmitRate=5000/1\n")
            self.cluster.admin(f"sacctmgr -i {'add' if turn % 2 else 'delete'} user lab9 Account=lab")
            if turn % 10 == 5:
                self.cluster.daemons["slurmdbd"].stop()
                time.sleep(10)
                self.cluster.start_database()
            self.memory.append((self.answers.total(), meters.resident_mib(self.cluster),
                                meters.plugin_mib(self.cluster)[0]))
        self.drain_log()
        return turn


def soak(size: float) -> None:
    with Cluster(SITE) as cluster, ThreadPoolExecutor(CLIENTS + 1) as pool:
        meters.restart_with_heap_count(cluster)
        run = Soak(cluster, int(500_000 * size))
        changes = pool.submit(run.change)
        try:
            for client in [pool.submit(run.submit) for _ in range(CLIENTS)]:
                client.result()
        finally:
            run.done.set()
        turns = changes.result()
    print(f"{dict(run.answers)}; {turns} reconfigures and sacctmgr changes, {(turns + 5) // 10} outages of slurmdbd")
    print("errors in the log:", *(f"{count} x {line}" for line, count in run.errors.most_common()), sep="\n  ")
    sent = run.answers.total() + 1
    for column, name in ((1, "slurmctld, resident"), (2, "the plugin's heap")):
        fifths = [[row[column] for row in run.memory if row[0] * 5 // sent == fifth] for fifth in range(5)]
        print(f"{name}, MiB by fifth of the run:", ", ".join(f"{median(part):.2f}" for part in fifths if part))
    assert not any("sgate: " in line for line in run.errors)
