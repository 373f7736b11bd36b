"""The check that every way of installing sgate must pass."""
from pathlib import Path

from harness.cluster import Cluster
from harness.output import has_figures, sgates_own, slurms_own
from harness.site import Site


def assert_gates_rwth(prefix: Path, plugins: Path) -> None:
    """Uses only what lies under `prefix`, set up as its example file says."""
    cluster = Cluster(Site.load("rwth"), job_submit="", stage=prefix)
    cluster.plugins = plugins
    cluster.write_policy(None)
    hopeless = "-A rwth1750 -N 9 --exclusive"
    with cluster:
        # Installed but not named, the plugins change nothing.
        assert cluster.sbatch(hopeless).returncode == 0
        assert "--once" not in cluster.admin("sbatch --help")
        cluster.cancel_all()

        example = prefix / "share/doc/sgate/examples/plugstack.conf.example"
        # The example sets up a trial, and an admin enforces by removing its mode.
        assert "spank_sgate.so mode=log\n" in example.read_text()
        cluster.plugstack.write_text(example.read_text().replace(" mode=log\n", "\n"))
        cluster.restart(job_submit="sgate")
        maps = Path(f"/proc/{cluster.daemons['slurmctld'].process.pid}/maps").read_text()
        assert str(plugins / "job_submit_sgate.so") in maps
        assert "--once" in cluster.admin("sbatch --help")

        never = cluster.sbatch(hopeless)
        assert never.returncode == 1 and has_figures(sgates_own(never.stderr), 768, 864)
        checked = cluster.run(f"{prefix}/bin/sgate check {hopeless} --wrap true", "lab1")
        assert checked.returncode == 1 and checked.stdout.startswith("never")

        cluster.submit("-p c18m --hold -a 1-97")
        full = cluster.sbatch("-p c18m -a 1-7")
        assert full.returncode == 1 and slurms_own(full.stderr)[0] == "AssocMaxSubmitJobLimit"
        assert has_figures(sgates_own(full.stderr), 97, 7, 100, "c18m")
        assert cluster.sbatch("-p c18m -a 1-3").returncode == 0
