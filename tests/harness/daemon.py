"""Foreground daemons that are stopped by pid, and waiting on a condition."""
import contextlib
import signal
import subprocess
import time
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence, TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str, seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    pause = 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


class Daemon:
    def __init__(self, argv: Sequence[str], output: Path,
                 env: Optional[Mapping[str, str]] = None) -> None:
        self.name = Path(argv[0]).name
        self.output = output
        with output.open("ab") as log:
            self.process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                            env=env, cwd=output.parent, start_new_session=True)

    def wait_until(self, ready: Callable[[], object], seconds: float = 60) -> None:
        def check() -> object:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.name} exited:\n{self.output.read_text()[-3000:]}")
            return ready()
        wait_for(check, f"{self.name} to start", seconds)

    def send(self, number: int) -> None:
        self.process.send_signal(number)

    def stop(self, number: int = signal.SIGTERM, seconds: int = 60) -> None:
        self.send(signal.SIGCONT)
        for _ in range(seconds):
            self.send(number)  # again, as Slurm 24.11 loses one that comes just after a reconfigure
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
                return
        self.process.kill()
        self.process.wait()
        raise TimeoutError(f"{self.name} did not stop")
