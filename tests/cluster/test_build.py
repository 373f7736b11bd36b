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


# What each folder under src may include directly. It may also include whatever those may.
BUILDS_ON = {
    "core/util": [],
    "core/model": ["core/util"],
    "core/policy": ["core/model"],
    "core/limits": ["core/model"],
    "core/split": ["core/model"],
    "core/allocation": ["core/limits"],
    "core/verdict": ["core/allocation"],
    "core/advice": ["core/verdict"],
    "core/rules": ["core/verdict", "core/policy"],
    "core/output": ["core/rules"],
    "core/gate": ["core/output", "core/advice"],
    "core/audit": ["core/gate"],
    "system": ["core/policy"],
    "slurm": ["core/model"],
    "spank": ["core/policy"],
    "job_submit": ["core/gate", "slurm", "system"],
    "cli": ["core/output", "slurm", "system"],
    "cli/rpc": ["cli"],
    "cli/sbatch": ["cli/rpc"],
    "cli/commands": ["cli/sbatch"],
    "cli/submit": ["cli/sbatch", "core/split"],
    "cli/why": ["cli/rpc"],
    "cli/check": ["cli/sbatch", "cli/why"],
    "cli/doctor": ["cli/rpc"],
    "cli/audit": ["cli/commands", "cli/why", "core/audit"],
}
# Single headers beyond those. None of them holds state of the gate's.
ALSO = {
    "spank": {"core/output/protocol.hpp"},
    "system": {"slurm/hostlist.hpp"},
    "cli": {"cli/sbatch/process.hpp"},
    "cli/sbatch": {"core/gate/once_key.hpp"},
    "cli/commands": {"core/gate/evaluate.hpp"},
    "cli/submit": {"core/gate/once_key.hpp"},
    "cli/doctor": {"core/gate/evaluate.hpp"},
    "cli/why": {"core/gate/evaluate.hpp"},
}
SOURCES = sorted((TOP / "src").rglob("*.[ch]pp"))


def folder_of(path):
    return str(path.parent.relative_to(TOP / "src"))


def reachable(folder):
    return {folder}.union(*map(reachable, BUILDS_ON[folder]))


def test_every_folder_has_its_layer():
    assert set(map(folder_of, SOURCES)) == set(BUILDS_ON)


@pytest.mark.parametrize("folder", BUILDS_ON)
def test_a_layer_includes_only_those_below_it(folder):
    for path in (path for path in SOURCES if folder_of(path) == folder):
        text = path.read_text()
        for header in re.findall(r'#include "(.*)"', text):
            assert os.path.dirname(header) in reachable(folder) or header in ALSO.get(folder, ()), (path.name, header)
        if folder.startswith(("core", "system")):
            assert "#include <slurm/" not in text, path.name
        if folder != "job_submit":
            assert "#include <src/" not in text, path.name


def configure(folder, *options):
    return subprocess.run([TOP / "configure", *options], cwd=folder, text=True, capture_output=True)


def test_configure_refuses_a_tree_of_another_version(tmp_path):
    (tmp_path / "META").write_text("  Major: 21\n  Minor: 08\n  Micro: 5\n")
    result = configure(tmp_path, f"--with-slurm-source={tmp_path}")
    assert result.returncode == 1 and "holds Slurm 21.08.5, but the installed" in result.stderr


def test_configure_says_what_is_left_out(tmp_path):
    result = configure(tmp_path)
    assert result.returncode == 0 and "job_submit_sgate.so, the gate itself, is left out" in result.stdout
    assert "is newer than any" not in result.stdout


def test_configure_says_when_slurm_is_newer_than_any_that_was_tested(tmp_path):
    (tmp_path / "include/slurm").mkdir(parents=True)
    (tmp_path / "include/slurm/slurm.h").write_text(f"#define SLURM_VERSION_NUMBER {99 << 16 | 5 << 8}\n")
    assert "Slurm 99.05.0 is newer than any" in configure(tmp_path, f"--with-slurm={tmp_path}").stdout


def test_the_sandbox_has_loopback_only_and_its_own_processes():
    routes = subprocess.check_output(["ip", "-o", "address"], text=True)
    assert {line.split()[1] for line in routes.splitlines()} == {"lo"}
    assert "sandbox" in Path("/proc/1/cmdline").read_text()
    assert not os.path.exists("/etc/slurm")
