"""Rules of the cookbook on the real sites, with the jobs that their users send."""
import json

import pytest

from harness.cluster import slurm_version
from harness.output import fixes, sgates_own, unwrapped

PER_GPU = "MaxCoresPerGPU=16 MaxMemPerGPU=120G\n"
# From 23.02, a job with GPUs is not sure to start with the options that keep its two cores on one socket.
ONE_SOCKET_FIX = "try: --cpus-per-task=2" if slurm_version() < (23, 2) else "try: --cpus-per-gpu=1"


@pytest.mark.parametrize("site, rules, arguments, words, absent", [
    ("gpumem", PER_GPU, "--gres=gpu:4 --mem=0", "try: --mem=480G", None),
    ("gpumem", "MaxSockets=1\n", "-p quick --gres=gpu:1", ONE_SOCKET_FIX, None),
    ("rwth", "MaxCoresPerGPU=24\n", "-p c23g --gpus=1 --cpus-per-gpu=32", "try: --cpus-per-gpu=24", None),
    ("aifarm", "WholeNodes=multinode\n", "-p prod --gpus=16", "with --exclusive", None),
    ("rwth", "WholeNodes=multinode\n", "-p c23ms -n 200", "it has 200 cores for 3 nodes", None),
    ("rwth", "WholeNodes=multinode\n", "-p c23ms -n 96 --mem-per-cpu=5G", "a node has the memory for 47", None),
    ("rwth", "Require=time MaxNodes=1\n", "-n 4", "it must give --time", "the site's rules add")])
def test_a_refusal_names_its_cause_and_a_way_out(named, site, rules, arguments, words, absent):
    cluster = named(site)
    cluster.put_in_force(rules)
    result = cluster.sbatch(arguments)
    said = unwrapped(sgates_own(result.stderr))
    assert result.returncode == 1 and words in said and not (absent and absent in said), said
    for fix in fixes(result.stderr):
        cluster.wait_started(cluster.submit(f"{arguments} {fix}"))
        cluster.cancel_all()


def test_an_exclusive_job_without_gpus_is_kept_to_the_nodes_that_have_none(named):
    cluster = named("gpumem")
    cluster.put_in_force(PER_GPU)
    job = cluster.submit("-p long -N 2 --exclusive")
    cluster.wait_started(job)
    assert "gres/gpu" not in cluster.admin(f"squeue -h -j {job} -O tres-alloc:200")


def test_the_doctor_finds_a_cap_below_every_whole_node(named):
    cluster = named("gmerlin7")
    draft = cluster.dir / "draft.conf"
    draft.write_text("Partition=gh-daily WholeNodes=always MaxCores=128\n")
    findings = json.loads(cluster.run(f"sgate doctor --json --rules {draft}").stdout)["findings"]
    assert any("WholeNodes=always cannot be met in partition gh-daily" in finding["evidence"] for finding in findings)
