"""The plugstack.conf line: modes, reloading, and faults."""
import pytest

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.site import Site
from harness.tools import call

NEVER = "-t 8-0"


@pytest.fixture(scope="module")
def live(start):
    return start(Site.live())


@pytest.fixture
def cluster(live):
    live.set_policy("")
    return live


@pytest.fixture(scope="module")
def controller(start):
    """Without nodes, as a slurmd of 24.11 may not come back from reconfigures in quick succession."""
    return start(Site(Site.live().conf))


def test_enforce_adds_the_help_link(cluster):
    cluster.set_policy("help=https://example.org/limits?a=%s%n")
    assert "sgate: help: https://example.org/limits?a=%s%n\n" in cluster.sbatch(NEVER).stderr


def test_warn_tells_the_user_and_leaves_the_decision_to_slurm(cluster):
    cluster.set_policy("MODE=Warn")
    result = cluster.sbatch(NEVER)
    assert result.returncode == 0 and "can never start" in result.stderr
    assert "sgate" not in result.stdout and "error" not in result.stderr


def test_log_is_silent(cluster):
    cluster.set_policy("mode=log")
    before = cluster.log().count("would refuse")
    result = cluster.sbatch(NEVER)
    assert result.returncode == 0 and "sgate" not in result.stderr
    assert cluster.log().count("would refuse") == before + 1


def test_the_line_is_found_through_includes(cluster):
    (cluster.dir / "stack.d").mkdir()
    (cluster.dir / "stack.d" / "1.conf").write_text(
        f"# site\r\n\r\nrequired\t{cluster.plugins}/spank_sgate.so  help=inner # note\r\n")
    cluster.plugstack.write_text("include stack.d/*.conf\n")
    cluster.reconfigure()
    assert "help: inner\n" in cluster.sbatch(NEVER).stderr


def test_quick_reconfigures_are_not_lost(controller):
    for n in range(3):
        controller.write_policy(f"help=take{n}")
        controller.admin("scontrol reconfigure")
    wait_for(lambda: "take2" in controller.sbatch(NEVER).stderr, "the last policy")


@pytest.mark.parametrize("argument, complaint", [
    ("mdoe=warn", "unknown key 'mdoe'; did you mean Mode?"),
    ("mode=wran", "'wran' is no value for Mode: expected enforce|warn|log; did you mean warn?"),
    ("rules=/nowhere", "cannot read /nowhere: No such file or directory")])
def test_a_faulty_line_keeps_the_last_good_policy(cluster, argument, complaint):
    cluster.set_policy("help=good")
    cluster.set_policy(f"help=bad {argument}")
    assert f"error: sgate: {cluster.plugstack}:1: {complaint}" in cluster.log()
    assert "help: good" in cluster.sbatch(NEVER).stderr
    result = cluster.run("sbatch --wait --wrap 'srun true'", "lab1")
    assert (result.returncode, result.stderr) == (0, "")
    cluster.restart()
    assert "help: good" in cluster.sbatch(NEVER).stderr


@pytest.mark.parametrize("line", [
    "optional {plugin} mode=log MaxNodse=1", "optional {plugin} mode=log rules=/nowhere", "optinal {plugin} mode=log",
    "{plugin} mode=log", "optional spank_sgate mode=log", "optional {plugin} help=https://wiki/hpc#limits mode=log",
    "include closed.d/*.conf"])
def test_a_faulty_first_policy_only_logs(line):
    cluster = Cluster(Site(Site.live().conf))
    (cluster.dir / "closed.d").symlink_to("closed.d")  # Even root, who runs the controller here, cannot read this.
    cluster.plugstack.write_text(line.format(plugin=cluster.plugins / "spank_sgate.so") + "\n")
    with cluster:
        assert "the defaults with mode=log" in cluster.log()
        assert call(cluster, 1, f"time_limit={8 * 24 * 60}")[0][0] == 0  # sbatch itself stops at some of these lines
        assert "would refuse" in cluster.log()


def test_a_link_that_is_cut_at_a_hash_leaves_the_arguments_before_it_in_force(controller):
    controller.set_policy("mode=warn help=https://wiki/hpc#limits MaxNodes=1")
    assert "the # in help= starts a comment" in controller.log()
    assert "mode=warn" in controller.log().rpartition("policy in force")[2]


def test_a_plugstack_conf_that_is_gone_keeps_the_trial(controller):
    controller.set_policy("mode=log")
    controller.plugstack.unlink()
    controller.reconfigure()
    assert "the file with sgate's line is gone" in controller.log()
    assert controller.sbatch(NEVER).returncode == 0
    controller.restart()
    assert controller.sbatch(NEVER).returncode == 0
    controller.set_policy(None)
    assert controller.sbatch(NEVER).returncode == 1


def test_the_plugin_can_be_removed_and_added_by_reconfigure(controller):
    def reconfigure_with(plugins):
        controller.job_submit = plugins
        controller.write_conf()
        controller.admin("scontrol reconfigure")
    try:
        reconfigure_with("")
        assert controller.sbatch(NEVER).returncode == 0
    finally:
        reconfigure_with("sgate")
    assert controller.sbatch(NEVER).returncode == 1


def test_spank_plugin_loads_silently_in_every_context(cluster):
    cluster.plugstack.write_text(f"required {cluster.plugins}/spank_sgate.so\n")
    for command in ("srun -N 2 true", "salloc -Q srun true", "sbatch -Q --wait --wrap 'srun true'"):
        result = cluster.run(command, "lab1")
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert "drain" not in cluster.admin("sinfo")
