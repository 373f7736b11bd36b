"""The earlier release of sgate that scripts/test builds, and the upgrade of a cluster from it."""
import os
import shutil
import subprocess
from pathlib import Path

from .cluster import Cluster
from .services import new_directory


def released_build() -> Path:
    """The folder that scripts/lib/released.sh fills. It need not exist."""
    return Path(os.environ["SGATE_CACHE"]) / f"released-3a18833-{os.environ['SGATE_SLURM_NAME']}"


def install_released() -> Path:
    """A new copy of the release, which the cluster's users can read."""
    prefix = Path(shutil.copytree(released_build(), new_directory("released") / "stage"))
    subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
    return prefix


def upgrade(cluster: Cluster) -> None:
    """Replaces the installed files with the build under test while slurmctld is down. Jobs go on running."""
    assert cluster.stage != cluster.services.stage, "the cluster needs a stage of its own"
    cluster.daemons["slurmctld"].stop()
    # The old files are unlinked, not overwritten, as slurmd and slurmstepd have the SPANK plugin mapped.
    shutil.rmtree(cluster.stage)
    shutil.copytree(cluster.services.stage, cluster.stage)
    cluster.start_controller()
    cluster.wait_for_nodes()


def released_login_node(cluster: Cluster) -> dict[str, str]:
    """The environment of a host that still has the released command and SPANK plugin."""
    prefix = install_released()
    for name in ("slurm.conf", "plugstack.conf"):
        text = (cluster.dir / name).read_text().replace(str(cluster.stage), str(prefix))
        (prefix / name).write_text(text.replace(str(cluster.plugstack), str(prefix / "plugstack.conf")))
    return {"PATH": f"{prefix}/bin:/usr/sbin:/usr/bin", "SLURM_CONF": str(prefix / "slurm.conf")}
