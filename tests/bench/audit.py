"""sgate audit beside sacct, on a month of job records, at two sizes."""
from harness.cluster import Cluster
from harness.history import PastJobs, add_history, ended_job
from harness.site import Site

from .commands import cost
from .large import large_site

USERS = [f"lab{n}" for n in range(1, 11)]
SIZES = ["", "-n 8", "-n 64", "-N 2 --exclusive", "-N 1-8", "-n 200", "-c 4 --mem=8G", "-N 6", "-n 16 -c 2"]
DRAFT = "MaxNodes=4 MaxCores=256\nMaxSubmitNodes=20 SubmitRate=20/600\n"


def audit(size: float) -> None:
    site = large_site(1000)
    site = Site(site.conf.replace("defer,sched_interval=3600", "sched_interval=1,batch_sched_delay=0"),
                [*site.accounts, f"add user {','.join(USERS)} Account=lab"])
    for records in (int(100_000 * size), int(1_000_000 * size)):
        with Cluster(site, job_submit="") as cluster:
            each = records // (len(SIZES) + 1)
            history = [PastJobs(ended_job(cluster, arguments, user, True), each, 29, 300, 3600)
                       for arguments, user in zip(SIZES, USERS)]
            history.append(PastJobs(ended_job(cluster, "-n 600", USERS[-1], False), each, 29, 7200))
            add_history(cluster, history)
            (cluster.dir / "draft.conf").write_text(DRAFT)
            for command in ("sgate audit", f"sgate audit --rules {cluster.dir}/draft.conf", "sacct -aXn -S now-30days"):
                seconds, mib = cost(cluster, command, "root")
                peak = next(line for line in open(f"/proc/{cluster.daemons['slurmdbd'].process.pid}/status")
                            if line.startswith("VmHWM"))
                print(f"{records} records, {command.split(' /')[0]}: {seconds:.1f} s, {mib:.0f} MiB; "
                      f"slurmdbd's peak so far {int(peak.split()[1]) // 1024} MiB", flush=True)
