"""What a cluster is made of: nodes and partitions, accounts, and measured cases."""
import csv
from dataclasses import dataclass, field
from typing import Sequence

from .services import TOP

SITES = TOP / "tests" / "sites"

# Cloud nodes that never finish booting: a cluster of any size without a slurmd. A job that starts
# on them stays CONFIGURING, and counts against limits, until it is cancelled.
CLOUD = """
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=36000
ResumeTimeout=36000
ResumeRate=0
PrivateData=cloud
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0
NodeName=DEFAULT State=CLOUD
"""

# Two nodes that really run jobs. Each {port} is filled in by the cluster.
LIVE = """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0
NodeName=DEFAULT Sockets=2 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=64000
NodeName=n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port={port}-{port}
PartitionName=main Nodes=n[1-2] Default=YES MaxTime=7-0
"""


@dataclass
class Site:
    conf: str
    accounts: Sequence[str] = ()  # sacctmgr commands; with none there is no slurmdbd
    gres: str = ""
    enforce: str = "associations,limits,qos"
    slurmds: Sequence[str] = ()
    cases: list[dict[str, str]] = field(default_factory=list)
    topology: str = ""  # topology.conf
    setup: Sequence[str] = ()  # root's commands for a controller without saved state
    client_ids: bool = False  # auth/slurm with use_client_ids, and a controller that knows no user but root

    @staticmethod
    def names() -> list[str]:
        """The real clusters."""
        return sorted(path.parent.name for path in SITES.glob("*/nodes.conf"))

    @staticmethod
    def reports() -> list[str]:
        """The small sites that each show one reported problem."""
        return sorted(f"reports/{path.parent.name}" for path in SITES.glob("reports/*/nodes.conf"))

    @staticmethod
    def load(name: str) -> "Site":
        def text(file: str) -> str:
            path = SITES / name / file
            return path.read_text() if path.exists() else ""

        def lines(file: str) -> list[str]:
            return [line for line in text(file).splitlines() if line and not line.startswith("#")]

        return Site(conf=text("nodes.conf"), accounts=lines("accounts.txt"), gres=text("gres.conf"),
                    topology=text("topology.conf"),
                    setup=[f"setpriv --reuid={user} --regid={user} --init-groups {command}"
                           for user, command in (line.split(" ", 1) for line in lines("setup.txt"))],
                    cases=list(csv.DictReader(lines("cases.tsv"), delimiter="\t", quoting=csv.QUOTE_NONE)))

    @staticmethod
    def live(accounts: Sequence[str] = (), extra: str = "") -> "Site":
        return Site(conf=LIVE + extra, accounts=accounts, slurmds=["n1", "n2"])
