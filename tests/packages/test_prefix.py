"""`make install` from a clone that is gone by now. Run by scripts/test-packages."""
import os
from pathlib import Path

from rwth import assert_gates_rwth


def test_the_install_gates_a_cluster():
    prefix = Path(os.environ["SGATE_INSTALL"])
    assert_gates_rwth(prefix, prefix / "lib/slurm")
