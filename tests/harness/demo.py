"""Shows sgate on a private cluster: from audit to enforcing, or one site's jobs without sgate and with it."""
import argparse
import os
import pwd
import signal
import subprocess
import sys
import time

from . import story
from .cluster import Cluster
from .site import Site

LIVE_ACCOUNTS = ["add account demo", "add user lab1 Account=demo MaxSubmitJobs=20 MaxTRESPerJob=cpu=24"]


def show(cluster: Cluster, arguments: str, user: str = "lab1", script: str = "sleep 600") -> None:
    print(f"\n{user}$ sbatch {arguments} job.sh")
    result = cluster.sbatch(arguments, user, script)
    print(result.stderr + result.stdout, end="")
    if result.returncode == 0:
        time.sleep(2.5)
        job = result.stdout.split()[-1]
        for state in cluster.queue("%T (%r)", f"-j {job}")[:1]:
            print("   ...", state.replace("CONFIGURING (None)", "it starts"))


def tour(name: str, site: Site) -> None:
    refused = [case for case in site.cases if case["expected"] == "refuse"]
    with Cluster(site, job_submit="") as cluster:
        for title, plugins in (("without", ""), ("with", "sgate")):
            cluster.restart(job_submit=plugins)
            print(f"\n===== {name}, {title} sgate")
            if name == "rwth":
                print("\n(lab1 has 97 jobs in c18m)")
                cluster.submit("-p c18m --hold -a 1-97")
                show(cluster, "-p c18m --array=1-7")
            for stock in ("forever", "rejected"):
                cluster.cancel_all()
                case = next(case for case in refused if case["stock"] == stock)
                show(cluster, case["arguments"], case["user"])
            cluster.cancel_all()


def real_job() -> None:
    with Cluster(Site.live(LIVE_ACCOUNTS)) as cluster:
        print("\n===== a job that fits runs as before\n\nlab1$ srun -N 2 printenv SLURMD_NODENAME")
        result = cluster.run("srun -N 2 printenv SLURMD_NODENAME", "lab1")
        print(result.stdout + result.stderr, end="")
        result.check_returncode()


def shell(name: str, site: Site) -> None:
    with Cluster(site) as cluster:
        job = cluster.work / "job.sh"
        job.write_text("#!/bin/sh\nsleep 600\n")
        job.chmod(0o755)
        print(f"You are lab1 on a private copy of '{name}'; job.sh is here. Try sinfo, sgate limits,")
        examples = [case for case in site.cases if case["user"] == "lab1" and case["expected"] == "refuse"]
        print(f"or: sbatch {examples[0]['arguments'] if examples else '-n 25'} job.sh")
        print("`exit` stops the cluster and removes all of it.", flush=True)
        signal.signal(signal.SIGINT, lambda *_: None)
        user = pwd.getpwnam("lab1")
        env = {**cluster.env, "USER": "lab1", "TERM": os.environ["TERM"], "PS1": f"lab1@{name}$ "}
        subprocess.run(["bash", "--norc"], env=env, cwd=cluster.work, user=user.pw_uid,
                       group=user.pw_gid, extra_groups=[])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--shell", action="store_true", help="open a shell on the cluster instead")
    parser.add_argument("site", nargs="?", choices=[*Site.names(), "live"],
                        help="a site to tour, in place of the story; only 'live' has nodes that really run jobs")
    args = parser.parse_args()
    print("Starting a private cluster...", flush=True)
    if not args.site and not args.shell:
        return story.tell()
    name = args.site or "rwth"
    site = Site.live(LIVE_ACCOUNTS) if name == "live" else Site.load(name)
    if args.shell:
        return shell(name, site)
    if site.cases:
        tour(name, site)
    real_job()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
