"""The .deb, installed by dpkg in the sandbox alone. Run by scripts/test-packages."""
import os
import subprocess
from pathlib import Path

import pytest

from harness.installation import PLUGINS
from harness.services import new_directory
from rwth import assert_gates_rwth

DEB = os.environ["SGATE_INSTALL"]


def output(*argv):
    return subprocess.check_output(argv, text=True)


@pytest.fixture
def dpkg():
    """A dpkg whose changes go with the sandbox."""
    scratch = new_directory("dpkg")
    # Overlays stack only two deep, so start again from the machine's own /usr.
    output("mount", "--mkdir", "--bind", "/usr", scratch / "usr")
    unpacked = Path(os.environ["SGATE_CACHE"]) / "root/usr"
    layers = {f"/usr/{name}": f"{unpacked / name}:{scratch / 'usr' / name}"
              for name in ("bin", "lib", "share")}
    layers["/var/lib/dpkg"] = "/var/lib/dpkg"
    for target, lower in layers.items():
        upper, work = new_directory("upper"), new_directory("work")
        output("mount", "-t", "overlay", "-o", f"lowerdir={lower},upperdir={upper},workdir={work}",
               "sgate", target)
    Path("/var/lib/dpkg/statoverride").write_text("")  # it names groups that the sandbox lacks
    # Slurm is unpacked here, not installed; and container images tell dpkg to skip documentation.
    return lambda *arguments: output("dpkg", "--ignore-depends=slurm-client", "--no-triggers",
                                     "--path-include=*", "--log=/dev/null", *arguments)


def test_it_is_tied_to_the_exact_slurm():
    slurm = output("dpkg-query", "-W", "-f", "${Version}", "libslurm-dev")
    assert f"slurm-client (= {slurm})" in output("dpkg-deb", "--field", DEB, "Depends")


def test_it_configures_nothing(tmp_path):
    output("dpkg-deb", "--raw-extract", DEB, tmp_path / "deb")
    assert set(os.listdir(tmp_path / "deb")) == {"DEBIAN", "usr"}
    assert set(os.listdir(tmp_path / "deb/DEBIAN")) == {"control", "md5sums"}


def test_it_gates_a_cluster_and_leaves_nothing(dpkg):
    dpkg("--install", DEB)
    files = [path for path in dpkg("--listfiles", "sgate").splitlines() if os.path.isfile(path)]
    assert {"/usr/share/man/man1/sgate.1.gz",
            "/usr/share/bash-completion/completions/sgate"} <= set(files)
    assert_gates_rwth(Path("/usr"), PLUGINS)
    dpkg("--purge", "sgate")
    assert not [path for path in files if os.path.exists(path)]
