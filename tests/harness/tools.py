"""The small C++ programs of tests/tools, compiled on first use."""
import functools
import subprocess
import threading
from pathlib import Path

from .cluster import Cluster
from .installation import COMPILER_OPTIONS
from .services import TOP, new_directory

_lock = threading.Lock()


def compiled(name: str, *options: str) -> Path:
    with _lock:
        return _compile(name, *options)


@functools.cache
def _compile(name: str, *options: str) -> Path:
    path = new_directory("tool") / name
    subprocess.run(["g++", "-std=c++20", "-O1", "-Wall", "-Wextra", "-Werror",
                    TOP / "tests/tools" / f"{name}.cpp", "-o", path, *COMPILER_OPTIONS, *options], check=True)
    return path


def client_command(count: int, *fields: str) -> list[str]:
    return [str(compiled("client", "-lslurm")), str(count), *fields]


def read_calls(output: str) -> list[tuple[int, float]]:
    """Each call's error number and microseconds."""
    return [(int(line.split()[0]), float(line.split()[1])) for line in output.splitlines()]


def call(cluster: Cluster, count: int, *fields: str, user: str = "lab1") -> list[tuple[int, float]]:
    result = cluster.run(client_command(count, *fields), user, timeout=3600)
    result.check_returncode()
    return read_calls(result.stdout)
