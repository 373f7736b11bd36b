"""What the build makes, and what configure refuses."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.services import BUILD, TOP

METADATA = {"plugin_name", "plugin_type", "plugin_version"}


def exports(plugin):
    table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "stage/lib/slurm" / plugin], text=True)
    return {line.split()[-1] for line in table.splitlines()}


def test_job_submit_exports():
    assert exports("job_submit_sgate.so") == METADATA | {"init", "fini", "job_submit", "job_modify"}


def test_spank_exports():
    assert exports("spank_sgate.so") - {"spank_plugin_version"} == METADATA | {
        "slurm_spank_init", "slurm_spank_init_post_opt", "slurm_spank_task_init"}


@pytest.mark.parametrize("folder, allowed", [
    ("core", "core/"), ("slurm", "core/|slurm/"), ("spank", "core/|spank/|slurm/spank.h"),
    ("cli", "core/|slurm/|cli/")])
def test_layers_include_only_what_they_may(folder, allowed):
    for path in (TOP / "src" / folder).rglob("*.[ch]pp"):
        for header in re.findall(r'#include [<"]((?:src|slurm|core|cli|spank|job_submit)/.*)[>"]', path.read_text()):
            assert re.match(allowed, header), f"{path.name} includes {header}"


def configure(folder, *options):
    return subprocess.run([TOP / "configure", *options], cwd=folder, text=True, capture_output=True)


def test_configure_refuses_a_tree_of_another_version(tmp_path):
    (tmp_path / "META").write_text("  Major: 21\n  Minor: 08\n  Micro: 5\n")
    result = configure(tmp_path, f"--with-slurm-source={tmp_path}")
    assert result.returncode == 1 and "holds Slurm 21.08.5, but the installed" in result.stderr


def test_configure_says_what_is_left_out(tmp_path):
    result = configure(tmp_path)
    assert result.returncode == 0 and "job_submit_sgate.so, the gate itself, is left out" in result.stdout


def test_the_sandbox_has_loopback_only_and_its_own_processes():
    routes = subprocess.check_output(["ip", "-o", "address"], text=True)
    assert {line.split()[1] for line in routes.splitlines()} == {"lo"}
    assert "sandbox" in Path("/proc/1/cmdline").read_text()
    assert not os.path.exists("/etc/slurm")
