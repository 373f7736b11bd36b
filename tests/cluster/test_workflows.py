"""Real workflow managers, through plain sbatch and through the link under a tight cap."""
import os
import shutil
from pathlib import Path

import pytest

from harness.site import Site

ACCOUNTS = ["add account lab", "add user lab1 Account=lab", "add user lab2 Account=lab MaxSubmitJobs=2"]
DASK = Path("/run/sgate/dask")

SNAKEFILE = """
rule all:
    input: expand("part{n}", n=range(5))
    output: "whole"
    shell: "cat {input} > {output}"
rule part:
    output: "part{n}"
    shell: "sleep 1; echo {wildcards.n} $SLURM_JOB_ID > {output}"
"""

# Workers leave after a while, as they must for a cap on jobs ever to make room.
DASK_SCRIPT = """
import os, time
from dask_jobqueue import SLURMCluster
from distributed import Client

def work(n):
    time.sleep(0.3)
    return n * n, os.environ["SLURM_JOB_ID"]

if __name__ == "__main__":
    with SLURMCluster(cores=1, memory="1GB", nanny=False, scheduler_options={
            "host": "127.0.0.1", "dashboard_address": None}, worker_extra_args=[
            "--host", "127.0.0.1", "--no-dashboard", "--lifetime", "15s"]) as cluster:
        with Client(cluster) as client:
            cluster.scale(jobs=3)
            results = client.gather(client.map(work, range(10)))
            print(sum(square for square, _ in results), all(job for _, job in results))
"""


@pytest.fixture(scope="module")
def cluster(start):
    return start(Site.live(ACCOUNTS))


@pytest.fixture(params=["plain sbatch", "link under a cap"])
def run(request, cluster):
    cluster.cancel_all()
    linked = request.param != "plain sbatch"
    user = "lab2" if linked else "lab1"
    folder = cluster.work / user
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shutil.chown(folder, user)
    if linked:
        (folder / "sbatch").symlink_to(cluster.stage / "bin" / "sgate")
    refusals = cluster.log().count("verdict=retry")

    def in_folder(name, text, command):
        (folder / name).write_text(text)
        result = cluster.run(["sh", "-c", f"cd {folder} && {command}"], user,
                             env={"PATH": f"{folder}:/usr/bin", "HOME": str(folder)})
        assert result.returncode == 0, result.stderr
        assert (cluster.log().count("verdict=retry") > refusals) == linked
        return result.stdout
    return in_folder


def test_snakemake(run):
    output = run("Snakefile", SNAKEFILE, "snakemake -q -j 5 --max-jobs-per-second 100 "
                 "--cluster 'sbatch --parsable' >&2 && cat whole")
    numbers, jobs = zip(*(line.split() for line in output.splitlines()))
    assert numbers == tuple("01234") and len(set(jobs)) == 5


@pytest.mark.skipif(not os.path.exists(DASK / "bin"), reason="dask-jobqueue needs micromamba")
def test_dask_jobqueue(run):
    assert run("flow.py", DASK_SCRIPT, f"{DASK}/bin/python flow.py") == "285 True\n"
