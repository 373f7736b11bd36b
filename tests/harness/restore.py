"""Changes to a shared cluster that are undone however the test ends."""
import contextlib
import signal
from typing import Iterator

from .cluster import Cluster


@contextlib.contextmanager
def policy_restored(cluster: Cluster) -> Iterator[Cluster]:
    """Puts plugstack.conf and the rules file back, and reconfigures, if either was changed."""
    before = {path: path.read_text() for path in (cluster.plugstack, cluster.dir / "rules.conf") if path.exists()}
    try:
        yield cluster
    finally:
        if any(path.read_text() != text for path, text in before.items()):
            for path, text in before.items():
                path.write_text(text)
            cluster.reconfigure()


@contextlib.contextmanager
def controller_paused(cluster: Cluster) -> Iterator[None]:
    """Requests wait in the socket of slurmctld until the block ends."""
    cluster.daemons["slurmctld"].send(signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.daemons["slurmctld"].send(signal.SIGCONT)


@contextlib.contextmanager
def database_stopped(cluster: Cluster) -> Iterator[None]:
    cluster.daemons["slurmdbd"].stop()
    try:
        yield
    finally:
        cluster.start_database()
