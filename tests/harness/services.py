"""munged, MariaDB and the staged sgate, shared by the clusters of one process."""
import atexit
import fcntl
import functools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from .daemon import Daemon

ROOT = Path("/run/sgate")
BUILD = Path(os.environ.get("SGATE_BUILD", "build"))
TOP = Path(__file__).resolve().parents[2]
_lock = threading.Lock()


def new_directory(prefix: str) -> Path:
    if not (ROOT / "none.conf").exists():
        raise RuntimeError("clusters start only inside scripts/sandbox")
    path = Path(tempfile.mkdtemp(prefix=prefix + "-", dir=ROOT))
    path.chmod(0o755)
    return path


def reserve_ports() -> int:
    """The first of 20 ports that no other cluster in the sandbox has."""
    for first in range(10000, 30000, 20):
        try:
            (ROOT / f"port-{first}").touch(exist_ok=False)
            return first
        except FileExistsError:
            continue
    raise RuntimeError("out of ports")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Services:
    def __init__(self) -> None:
        self.dir = new_directory("services")
        # The checkout may lie where the cluster's users cannot read.
        self.stage = Path(shutil.copytree(BUILD / "stage", self.dir / "stage"))
        subprocess.run(["chmod", "-R", "a+rX", self.stage], check=True)
        self.munge_socket = self.dir / "munge.sock"
        key = self.dir / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        self._start(["munged", "--foreground", "--force", f"--key-file={key}",
                     f"--socket={self.munge_socket}", f"--pid-file={self.dir}/munged.pid",
                     f"--seed-file={self.dir}/munged.seed"]).wait_until(self.munge_socket.exists)
        self._database_port = 0

    def _start(self, argv: list[str]) -> Daemon:
        daemon = Daemon(argv, self.dir / f"{argv[0]}.out")
        atexit.register(daemon.stop, signal.SIGKILL)
        return daemon

    def slurm_key(self) -> Path:
        """The key of auth/slurm. The socket of sackd has a fixed place, so one sackd and one key serve all the
        processes in the sandbox, and end with it."""
        key = ROOT / "slurm.key"
        with (ROOT / "slurm.key.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not key.exists():
                key.touch(0o600)
                key.write_bytes(os.urandom(1024))
                conf = ROOT / "slurm.conf"
                conf.write_text("ClusterName=lab\nSlurmctldHost=localhost(127.0.0.1)\nAuthType=auth/slurm\n"
                                "CredType=cred/slurm\nAuthInfo=use_client_ids\n")
                Daemon(["sackd", "-D", "-f", str(conf)], ROOT / "sackd.out").wait_until(
                    Path("/run/slurm/sack.socket").exists)
        return key

    def database_port(self) -> int:
        with _lock:
            if not self._database_port:
                port = reserve_ports()
                common = ["--no-defaults", "--user=root", f"--datadir={self.dir}/db",
                          f"--tmpdir={self.dir}", "--innodb-log-file-size=16M"]
                subprocess.run(["mariadb-install-db", *common, "--skip-test-db",
                                "--auth-root-authentication-method=normal"],
                               check=True, capture_output=True)
                self._start(["mariadbd", *common, f"--socket={self.dir}/db.sock", f"--port={port}",
                             "--bind-address=127.0.0.1", "--innodb-flush-log-at-trx-commit=0",
                             "--max-connections=1000"]).wait_until(lambda: listening(port))
                self._database_port = port
            return self._database_port


_shared = functools.cache(Services)


def services() -> Services:
    with _lock:
        return _shared()
