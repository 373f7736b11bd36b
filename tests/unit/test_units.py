"""Runs each CMocka test, so that one closing line counts everything."""
import subprocess

import pytest

from harness.services import BUILD

PROGRAM = BUILD / "obj" / "unit_tests"


@pytest.mark.parametrize("name", subprocess.check_output([PROGRAM, "--list"], text=True).split())
def test_unit(name):
    result = subprocess.run([PROGRAM, name], text=True, capture_output=True)
    assert result.returncode == 0 and "[  PASSED  ] 1 test" in result.stderr, result.stderr
