"""Each limit of the table, and its precedence, beside what plain Slurm does with the same job."""
import pytest

from harness.cluster import slurm_version
from harness.output import has_figures, sgates_own, slurms_own
from harness.site import CLOUD, Site

# setting, request, figures that the message must hold
OF_BOTH = [
    ("GrpSubmitJobs=3", "-a 1-4", (3, 4)),
    ("GrpTRES=cpu=6", "-n 7", (6, 7)),
    ("GrpTRES=mem=900", "--mem=901", ("900M", "901M")),
    ("GrpTRES=license/tool=2", "-L tool:3", (2, 3)),
    ("GrpTRESMins=cpu=100", "-n 4 -t 30", (100, 120)),
    ("GrpTRESRunMins=gres/gpu=50", "--gpus=2 -t 30", (50, 60)),
    ("GrpWall=20", "-t 21", (20, 21)),
    ("MaxWall=20", "-t 21", (20, 21)),
    ("MaxTRESPerJob=node=2", "-N 3", (2, 3)),
    ("MaxTRESPerJob=billing=5", "-n 6", (5, 6)),
    ("MaxTRESPerJob=gres/gpu=1", "--gres=gpu:2", (1, 2)),
    ("MaxTRESMinsPerJob=cpu=100", "-n 4 -t 30", (100, 120)),
    ("MaxTRESPerNode=cpu=3", "-N 2 -n 8", (3, 4)),
]
OF_ASSOCIATIONS = OF_BOTH + [("MaxSubmitJobs=3", "-a 1-4", (3, 4))]
OF_QOS = OF_BOTH + [
    ("MaxSubmitJobsPerUser=3", "-a 1,3,5,7", (3, 4)),
    ("MaxSubmitJobsPerAccount=3", "-a 0-9:3", (3, 4)),
    ("MaxTRESPerUser=cpu=6", "-n 7", (6, 7)),
    ("MaxTRESPerAccount=mem=900", "--mem=901", ("900M", "901M")),
    ("MinTRESPerJob=cpu=4", "-n 3", (3, 4)),
]
if slurm_version() >= (24, 5):
    OF_QOS += [("MaxTRESRunMinsPerUser=cpu=100", "-n 4 -t 30", (100, 120)),
               ("MaxTRESRunMinsPerAccount=cpu=100", "-n 4 -t 30", (100, 120))]


def owner_of(setting):
    """The name of the account or QOS that has this limit alone: grptres_cpu has GrpTRES=cpu=6."""
    return setting.rpartition("=")[0].lower().replace("=", "_").replace("/", "_")


REFUSED = (
    [(f"{option} {owner_of(setting)} {request}", (*figures, owner_of(setting)))
     for option, table in (("-A", OF_ASSOCIATIONS), ("-q", OF_QOS)) for setting, request, figures in table]
    + [("-A child -n 7", (6, 7, "parent")),
       ("-A child -t 21", (20, 21)),
       ("-A child -q scaled -n 13", (12, 13)),
       ("-p capped -q loose -n 5", (4, 5, "tight")),
       ("-p main,capped -n 5", (4, 5, "capped")),
       ("--reservation=window -n 5", (4, 5, "capped")),
       ("-p closed -n 5", (4, 5, "capped")),
       *([("-A grptres_cpu -n 4 : -A grptres_cpu -n 4", (6, 8)), (" : ".join(["-A grpsubmitjobs"] * 4), (3, 4))]
         if slurm_version() < (26, 5) else []),  # Later releases check each component by itself.
       ("-p mian", ("mian", "main")),
       ("-A nobody", ("nobody", "open")),
       ("-q nothing", ("nothing", "loose")),
       ("-q staff", ("staff", "loose")),
       ("-q reserved", ("reserved",)),
       ("-a 1-1001", (1001,)),
       ("-L tool:9", (8, 9)),
       ("--mem=9000", ("8000M", "9000M")),
       ("-N 1 -n 9", (8, 9)),
       ("-p capped --time-min=61", (60, 61))])
ACCEPTED = ["-A OPEN -q LOOSE", "-A child -q loose -n 8", "-A child -q scaled -n 12",
            "-p capped -q over -n 8", "-A maxsubmitjobs -q roomy -a 1-4", "-A grpsubmitjobs -a 1-3,2-3", "-A maxwall"]


@pytest.fixture(scope="module")
def shared(start):
    names = ",".join([owner_of(setting) for setting, *_ in OF_QOS] + ["normal,loose,over,scaled,roomy,reserved"])
    accounts = ",".join([owner_of(setting) for setting, *_ in OF_ASSOCIATIONS] + ["open,child"])
    site = Site(CLOUD + """
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=100
        GresTypes=gpu
        Licenses=tool:8
        AccountingStorageTRES=gres/gpu,license/tool
        NodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Gres=gpu:2
        PartitionName=main Nodes=ALL Default=YES
        PartitionName=capped Nodes=ALL MaxTime=60 QOS=tight
        PartitionName=closed Nodes=ALL State=DRAIN Alternate=capped
    """, [
        "modify qos normal set Flags=DenyOnLimit",
        *(f"add qos {owner_of(setting)} Flags=DenyOnLimit {setting}" for setting, *_ in OF_QOS),
        "add qos tight Flags=DenyOnLimit MaxTRESPerJob=cpu=4",
        "add qos loose MaxTRESPerJob=cpu=20 GrpTRES=cpu=20",
        "add qos over Flags=OverPartQOS MaxTRESPerJob=cpu=20",
        "add qos scaled Flags=DenyOnLimit LimitFactor=2",
        "add qos roomy MaxSubmitJobsPerAccount=10",
        "add qos reserved Flags=RequiresReservation",
        "add qos staff",
        *(f"add account {owner_of(setting)} {setting}" for setting, *_ in OF_ASSOCIATIONS),
        "add account open", "add account parent GrpTRES=cpu=6 MaxWall=20",
        "add account child Parent=parent",
        f"add user lab1 Account={accounts} DefaultAccount=open QOS={names} DefaultQOS=normal",
    ], gres="NodeName=n[1-4] Name=gpu File=/dev/nvidia[0-1]\n")
    pair = start(site), start(site, job_submit="", policy=None)
    for cluster in pair:
        cluster.admin("scontrol create reservation=window partition=capped nodes=n4 users=lab1 "
                      "starttime=now+300days duration=60")
    return pair


@pytest.fixture
def clusters(shared):
    """One with the gate and one without, each with an empty queue."""
    for cluster in shared:
        cluster.cancel_all()
    return shared


@pytest.mark.parametrize("arguments, figures", REFUSED)
def test_refusal_keeps_slurms_words_and_adds_the_figures(clusters, arguments, figures):
    gated, plain = (cluster.sbatch(arguments) for cluster in clusters)
    assert plain.returncode == gated.returncode == 1
    assert slurms_own(gated.stderr) == slurms_own(plain.stderr)
    assert has_figures(sgates_own(gated.stderr), *figures), gated.stderr


@pytest.mark.parametrize("arguments", ACCEPTED)
def test_a_hidden_or_scaled_limit_does_not_refuse(clusters, arguments):
    for cluster in clusters:
        result = cluster.sbatch(arguments)
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("place", ["-A grpsubmitjobs", "-A maxsubmitjobs", "-q grpsubmitjobs",
                                   "-q maxsubmitjobsperuser", "-q maxsubmitjobsperaccount"])
def test_a_full_submit_cap_says_retry(clusters, place):
    for cluster in clusters:
        cluster.submit(f"{place} --hold -a 1-2")
    gated, plain = (cluster.sbatch(f"{place} -a 1-2") for cluster in clusters)
    assert plain.returncode == gated.returncode == 1
    assert slurms_own(gated.stderr) == slurms_own(plain.stderr)
    assert "no room now" in gated.stderr and "the limit is 3" in gated.stderr and "with 2 " in gated.stderr
