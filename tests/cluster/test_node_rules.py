"""MpiMapping, CpuBind, Overcommit and steprate, in real tasks."""
import re

import pytest

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.placement import Node, site_of

MAPPING = "OMPI_MCA_rmaps_base_mapping_policy"
SHOW = f"echo ${{{MAPPING}:-unset}}"


@pytest.fixture(scope="module")
def cluster(start):
    return start(site_of([Node(2, 2, 2), Node(2, 2, 2)]))


def batch(cluster, options, script, user="lab1", **env):
    output = cluster.work / f"{user}.out"
    cluster.run(["sbatch", "-o", output, *options.split(), "--wrap", script], user, env=env).check_returncode()
    wait_for(lambda: not cluster.queue(), "the job")
    return output.read_text()


def test_mapping_suits_the_allocation_and_yields_to_the_user(cluster):
    cluster.set_policy("MpiMapping=auto", "User=lab2 MpiMapping=off\n")
    assert batch(cluster, "-n 4 --ntasks-per-core=1", f"{SHOW}; srun -n1 sh -c '{SHOW}'") == "socket\n" * 2
    assert batch(cluster, "-N 2 -n 12 --export=NONE", SHOW) == "hwthread\n"
    assert batch(cluster, "-N 2 -n 6 --ntasks-per-core=1", SHOW) == "core\n"
    assert batch(cluster, "-n 4", SHOW, **{MAPPING: "core"}) == "core\n"
    assert batch(cluster, "-n 4", SHOW, "lab2") == "unset\n"
    assert cluster.run(["salloc", "-Q", "sh", "-c", SHOW], "lab1").stdout == "socket\n"
    (cluster.work / "home/.openmpi").mkdir(parents=True)
    (cluster.work / "home/.openmpi/mca-params.conf").write_text("rmaps_base_mapping_policy = core\n")
    assert batch(cluster, "", SHOW, HOME=str(cluster.work / "home")) == "unset\n"


def test_everything_is_off_by_default(cluster):
    cluster.set_policy("")
    assert batch(cluster, "", f"{SHOW}; srun -O -n 9 true; env | grep -c SGATE") == "unset\n0\n"


def test_cpu_bind_is_a_default(cluster):
    cluster.set_policy("", "CpuBind=sockets\nUser=lab2 CpuBind=cores\n")
    show = "printenv SLURM_CPU_BIND_TYPE SLURM_CPU_BIND"
    assert "sockets" in batch(cluster, "", f"srun {show}")
    assert "cores" in batch(cluster, "", f"srun {show}", "lab2")
    own = batch(cluster, "", f"srun --cpu-bind=threads {show}")
    assert "threads" in own and "sockets" not in own


def test_a_job_from_a_bound_step_does_not_inherit_its_mask():
    # Without slurmdbd, only backfill starts a queued job on Slurm 23.11.
    site = site_of([Node(1, 2)], "SelectTypeParameters=CR_Core_Memory\nTaskPlugin=task/affinity\n"
                                 "SchedulerParameters=bf_interval=1")
    with Cluster(site, policy="CpuBind=cores") as bound:
        inner = "sbatch -QW -o inner.out --wrap 'printenv SLURM_CPU_BIND; srun echo ran'"
        assert "mask_cpu" in batch(bound, "", f"srun printenv SLURM_CPU_BIND; srun {inner}")
        assert (bound.work / "inner.out").read_text() == "ran\n"
        assert batch(bound, "", "printenv SLURM_CPU_BIND", SLURM_CPU_BIND="none") == "none\n"


def test_open_mpi_5_gets_its_mapping_unless_the_job_is_exempt(cluster):
    cluster.set_policy("MpiMapping=auto", "User=lab2 Exempt=yes\n")
    show = "echo ${PRTE_MCA_rmaps_default_mapping_policy:-unset}"
    assert [batch(cluster, "", show, user) for user in ("lab1", "lab2")] == ["package\n", "unset\n"]
    assert batch(cluster, "-n 2", show, **{MAPPING: "core"}) == "unset\n"


def test_overcommit_is_stopped_at_submission_and_inside_a_job(cluster):
    cluster.set_policy("", "User=lab1 Overcommit=no\n")
    refusal = cluster.sbatch("-N 1 -n 9 --overcommit").stderr
    assert "9 tasks on 2 CPUs" in refusal and "rules.conf:1" in refusal
    script = "srun -O -n 5 echo ran; echo rc=$?; srun -O -n 2 echo fits"
    output = batch(cluster, "-n 2", script)
    assert output.count("5 tasks on 2 CPUs") == 1 and "ran" not in output
    assert "rc=1" in output and output.count("fits") == 2
    assert batch(cluster, "-n 2", script, "lab2").count("ran") == 5
    # A step inherits this variable from the shell of another job.
    assert batch(cluster, "-n 2", "SLURM_JOB_CPUS_PER_NODE=1 srun -n 2 echo ran").count("ran") == 2


@pytest.mark.parametrize("arguments", ["Overcommit=no MpiMapping=auto steprate=1/1", "bogus Mode= steprate=0/0"])
def test_no_fault_drains_a_node(cluster, arguments):
    cluster.plugstack.write_text(f"required {cluster.plugins}/spank_sgate.so {arguments}\n")
    odd = "SLURM_SGATE_RULES=$(printf 'x%.0s' $(seq 9000)) SLURM_JOB_CPUS_PER_NODE='(x' HOME=/dev/null"
    assert "done" in batch(cluster, "-N 2", f"srun -O -n 40 true; {odd} srun true; echo done")
    assert set(cluster.admin("sinfo -hN -o %T").split()) == {"idle"}


def test_steps_are_delayed_not_refused(cluster):
    cluster.set_policy("steprate=2/4")
    output = batch(cluster, "-n 4", "date +%s.%N; for n in 1 2 3 4; do srun -O -n 1 date +%s.%N & done; wait")
    began, *steps = sorted(map(float, re.findall(r"(?m)^[\d.]+$", output)))
    assert len(steps) == 4 and steps[2] - began >= 2 and steps[3] - began >= 4
