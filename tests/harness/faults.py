"""Clients that submit while the controller stalls, restarts and loses replies."""
import contextlib
import random
import re
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

from .cluster import Cluster, slurm_version
from .daemon import wait_for


class LossyProxy:
    """Passes requests to the controller, and hangs up on the replies that `drops` picks."""

    def __init__(self, cluster: Cluster, drops: Callable[[], bool]) -> None:
        self.target = cluster.port
        self.drops = drops
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        conf = cluster.dir / f"proxy{self.listener.getsockname()[1]}.conf"
        conf.write_text(re.sub(r"SlurmctldPort=\d+", f"SlurmctldPort={self.listener.getsockname()[1]}",
                               (cluster.dir / "slurm.conf").read_text()))
        self.env = {"SLURM_CONF": str(conf)}
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            threading.Thread(target=self._serve, args=self.listener.accept()[:1], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        def message(source: socket.socket) -> bytes:
            length = source.recv(4, socket.MSG_WAITALL)
            return length + source.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL)
        try:
            with client, socket.create_connection(("127.0.0.1", self.target)) as controller:
                controller.sendall(message(client))
                reply = message(controller)
                if not self.drops():
                    client.sendall(reply)
        except OSError:
            pass  # the client sees a lost connection, which is the point


def losing_one_reply(cluster: Cluster) -> dict[str, str]:
    """The environment of a client whose first reply is lost."""
    replies = iter([True])
    return LossyProxy(cluster, lambda: next(replies, False)).env


def disturb(cluster: Cluster, seed: int, stop: threading.Event, counts: Counter[str],
            calm: tuple[float, float] = (0.3, 1.5)) -> None:
    """`calm` is the range of seconds between two faults."""
    chance = random.Random(seed)
    while not stop.wait(chance.uniform(*calm)):
        kind = ("stalls", "restarts", "stalls")[(counts["stalls"] + counts["restarts"]) % 3]
        counts[kind] += 1
        if kind == "restarts":
            if slurm_version() >= (24, 11):
                # Stopped among busy clients, it can wait for ever in conmgr_quiesce(). Its state is saved by then.
                with contextlib.suppress(TimeoutError):
                    cluster.daemons["slurmctld"].stop(seconds=8)
            cluster.restart(keep_jobs=True)
        else:
            cluster.daemons["slurmctld"].send(signal.SIGSTOP)
            time.sleep(chance.uniform(2.5, 5))
            cluster.daemons["slurmctld"].send(signal.SIGCONT)


def submit_under_faults(cluster: Cluster, command: str, clients: int, each: int,
                        seed: int) -> tuple[dict[str, str], list[list[str]], Counter[str]]:
    """Returns the id that each submission was given, each run as name and id, and the faults.

    A client repeats a failed command, as workflow managers do. The cluster needs MessageTimeout=2.
    """
    counts: Counter[str] = Counter()
    chance = random.Random(seed)

    def drops() -> bool:
        dropped = chance.random() < 0.1
        counts["dropped replies"] += dropped
        return dropped

    proxy = LossyProxy(cluster, drops)
    runs = cluster.work / "runs"
    runs.touch()
    runs.chmod(0o666)

    def client(number: int) -> dict[str, str]:
        ids = {}
        for name in (f"{number}.{n}" for n in range(each)):
            for _ in range(30):
                script = f"echo {name} $SLURM_JOB_ID >> {runs}"
                result = cluster.run(f"{command} --parsable -H -o /dev/null --wrap '{script}'",
                                     f"lab{number % 20 + 1}", env=proxy.env, timeout=400)
                if result.returncode == 0:
                    ids[name] = result.stdout.strip()
                    break
                counts["failed commands"] += 1
                counts["failed: " + result.stderr.strip().rpartition("\n")[2]] += 1
        return ids

    stop = threading.Event()
    with ThreadPoolExecutor(clients + 1) as pool:
        disturber = pool.submit(disturb, cluster, seed, stop, counts)
        try:
            told = {name: job for ids in pool.map(client, range(clients)) for name, job in ids.items()}
        finally:
            stop.set()
        disturber.result()
    # Held until now, since Slurm itself reruns a job whose launch a stall has interrupted.
    cluster.admin(["scontrol", "release", ",".join(cluster.queue())])
    wait_for(lambda: not cluster.queue(), "the jobs to run", 1800)
    return told, [line.split() for line in runs.read_text().splitlines()], counts
