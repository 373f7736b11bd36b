"""Fixtures, and the closing line of the test run."""
import contextlib

import pytest

from harness.cluster import Cluster
from harness.site import Site


@pytest.fixture(scope="module")
def start():
    """Starts clusters that last for the module."""
    with contextlib.ExitStack() as stack:
        yield lambda site, **options: stack.enter_context(Cluster(site, **options))


@pytest.fixture
def undo():
    """Takes a function and its arguments, and calls it when the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.callback


@pytest.fixture(scope="module")
def named(start):
    """The real sites by name, each started on first use."""
    clusters = {}

    def get(name):
        if name not in clusters:
            clusters[name] = start(Site.load(name))
        clusters[name].cancel_all()
        return clusters[name]
    return get


@pytest.fixture
def rwth(named):
    return named("rwth")


@pytest.fixture
def merlin(named):
    return named("merlin7")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(name, [])) for name in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
