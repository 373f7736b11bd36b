"""One real Slurm cluster on loopback, with or without sgate."""
import functools
import itertools
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence, Union

from .daemon import Daemon, wait_for
from .installation import PLUGINS
from .services import listening, new_directory, reserve_ports, services
from .site import Site

Arguments = Union[str, Sequence[str]]
Result = subprocess.CompletedProcess[str]


def words(arguments: Arguments) -> list[str]:
    return shlex.split(arguments) if isinstance(arguments, str) else list(arguments)


@functools.cache
def slurm_version() -> tuple[int, ...]:
    text = subprocess.check_output(["slurmctld", "-V"], text=True)
    return tuple(int(part) for part in text.split()[-1].split("."))


@functools.cache
def sanitizer_env(plugin: Path) -> dict[str, str]:
    """slurmctld must load the sanitizer's runtime first, if the plugin was built for one."""
    code = plugin.read_bytes()
    runtimes = [subprocess.check_output(["g++", f"-print-file-name=lib{kind}.so"], text=True).strip()
                for kind in ("asan", "tsan", "ubsan") if f"__{kind}_".encode() in code]
    if not runtimes:
        return {}
    return {"LD_PRELOAD": " ".join([*runtimes, "libstdc++.so.6"]), "ASAN_OPTIONS": "detect_leaks=0",
            "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 exitcode=0 report_signal_unsafe=0"}


class Cluster:
    """`policy` holds the arguments of sgate's plugstack.conf line; None leaves the line out.

    The cluster is named "lab". With `beside`, it is named "other" and shares that cluster's slurmdbd.
    """

    def __init__(self, site: Site, job_submit: str = "sgate", policy: Optional[str] = "",
                 stage: Optional[Path] = None, beside: Optional["Cluster"] = None) -> None:
        self.site = site
        self.job_submit = job_submit
        self.services = services()
        self.stage = stage or self.services.stage
        self.plugins = self.stage / "lib" / "slurm"
        self.dir = new_directory("cluster")
        self.port = reserve_ports()
        self.name = "other" if beside else "lab"
        self.slurmdbd_port = (beside or self).port + 1
        self.work = self.dir / "work"
        self.plugstack = self.dir / "plugstack.conf"
        self.env = {"PATH": f"{self.stage}/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8",
                    "SLURM_CONF": str(self.dir / "slurm.conf"), "HOME": str(self.work)}
        self.controller_env = sanitizer_env(self.services.stage / "lib/slurm/job_submit_sgate.so")
        self.controller_wrapper: list[str] = []
        self._client_env: dict[str, str] = {}
        self.daemons: dict[str, Daemon] = {}
        for name in ("state", "spool", "work"):
            (self.dir / name).mkdir()
        self.work.chmod(0o1777)
        self.write_policy(policy)
        self._authentication = ["AuthType=auth/munge", f"AuthInfo=socket={self.services.munge_socket}"]
        if site.client_ids:
            self._use_client_ids()

    def __enter__(self) -> "Cluster":
        if self.site.accounts:
            self._create_accounts()
        self.write_conf()
        self.start_controller()
        for node in self.site.slurmds:
            (self.dir / "spool" / node).mkdir()
            self._start(node, ["slurmd", "-D", "-N", node])
        if self.site.slurmds:
            wait_for(lambda: set(self.admin("sinfo -hN -o %T").split()) == {"idle"}, "idle nodes")
        self._set_up()
        return self

    def __exit__(self, *_: object) -> None:
        alive = self.daemons["slurmctld"].process.poll() is None
        if alive and self.site.slurmds:
            self.cancel_all()
        for daemon in self.daemons.values():
            daemon.stop(signal.SIGKILL)
        output = self.daemons["slurmctld"].output.read_text(errors="replace")
        shutil.rmtree(self.dir, ignore_errors=True)
        # Slurm has races of its own, which are not ours to report.
        reports = [report for report in re.findall(r"(?s)WARNING: ThreadSanitizer.*?SUMMARY[^\n]*", output)
                   if "sgate::" in report.split("Location is")[0].split("Mutex M")[0]]
        if not alive or reports or re.search(r"AddressSanitizer|runtime error:", output):
            raise RuntimeError(f"slurmctld came to harm:\n{reports[0] if reports else output[-6000:]}")

    def _use_client_ids(self) -> None:
        shutil.copy(self.services.slurm_key(), self.dir)
        self._authentication = ["AuthType=auth/slurm", "AuthInfo=use_client_ids,disable_sack"]
        (self.dir / "passwd").write_text("root:x:0:0::/:/bin/sh\n")
        (self.dir / "group").write_text("root:x:0:\n")
        self.controller_wrapper = ["unshare", "--mount", "sh", "-c", 'mount --bind passwd /etc/passwd && '
                                   'mount --bind group /etc/group && exec "$@"', "sh"]

    def _start(self, name: str, argv: list[str], **env: str) -> Daemon:
        self.daemons[name] = Daemon(argv, self.dir / f"{name}.out", {**self.env, **env})
        return self.daemons[name]

    def _set_up(self) -> None:
        for command in self.site.setup:
            self.admin(command)

    def write_conf(self, conf: Optional[str] = None) -> None:
        conf = self.site.conf if conf is None else conf
        accounting = f"""
            AccountingStorageType=accounting_storage/slurmdbd
            AccountingStorageHost=127.0.0.1
            AccountingStoragePort={self.slurmdbd_port}
            {'' if self.site.client_ids else f'AccountingStoragePass={self.services.munge_socket}'}
            {'AccountingStorageEnforce=' + self.site.enforce if self.site.enforce else ''}
        """
        if not self.site.accounts:
            accounting, conf = "", re.sub(r"AccountingStorageTRES=.*", "", conf)
        base = f"""
            ClusterName={self.name}
            SlurmctldHost=localhost(127.0.0.1)
            SlurmctldPort={self.port}
            SlurmdPort={self.port + 9}
            SlurmUser=root
            {os.linesep.join(self._authentication)}
            CredType=cred/{'slurm' if self.site.client_ids else 'munge'}
            StateSaveLocation={self.dir}/state
            SlurmdSpoolDir={self.dir}/spool/%n
            SlurmctldPidFile={self.dir}/slurmctld.pid
            SlurmdPidFile={self.dir}/slurmd-%n.pid
            SlurmctldLogFile={self.dir}/slurmctld.log
            PluginDir={PLUGINS}:{self.plugins}
            PlugStackConfig={self.plugstack}
            {'JobSubmitPlugins=' + self.job_submit if self.job_submit else ''}
            MailProg=/bin/true
            ProctrackType=proctrack/linuxproc
            MpiDefault=none
            {'' if 'SelectType=' in conf else 'SelectType=select/cons_tres'}
            SlurmdParameters=config_overrides
            ReturnToService=2
        """
        # No node name may ever be looked up.
        conf = re.sub(r"(?m)^ *NodeName=(?!DEFAULT)(?!.*NodeAddr)\S+",
                      r"\g<0> NodeHostname=127.0.0.1 NodeAddr=127.0.0.1", conf)
        ports = itertools.count(self.port + 10)
        conf = re.sub("{port}", lambda _: str(next(ports)), conf)
        text = re.sub(r"(?m)^ +", "", base + accounting + conf + "\n")
        (self.dir / "slurm.conf").write_text(text)
        (self.dir / "gres.conf").write_text(self.site.gres)
        if self.site.topology:
            (self.dir / "topology.conf").write_text(self.site.topology)
        cgroups = "disabled" if slurm_version() >= (24, 5) else "cgroup/v1"
        (self.dir / "cgroup.conf").write_text(f"CgroupPlugin={cgroups}\n")

    def use_lean_clients(self) -> None:
        """Commands get a slurm.conf without nodes and partitions, the reading of which is most of their work."""
        path = self.dir / "client.conf"
        path.write_text(re.sub(r"(?m)^(NodeName|PartitionName)=.*\n", "", (self.dir / "slurm.conf").read_text()))
        self._client_env = {"SLURM_CONF": str(path)}

    def _create_accounts(self) -> None:
        path = self.dir / "slurmdbd.conf"
        path.touch(0o600)
        path.write_text("\n".join([
            *self._authentication,
            "DbdHost=localhost", "DbdAddr=127.0.0.1", f"DbdPort={self.port + 1}", "SlurmUser=root",
            f"PidFile={self.dir}/slurmdbd.pid", "StorageType=accounting_storage/mysql",
            "StorageHost=127.0.0.1", f"StoragePort={self.services.database_port()}",
            "StorageUser=root", f"StorageLoc=lab{self.port}", ""]))
        # Only slurmctld can add a TRES to the database, and it dies on a QOS that is not there yet.
        self.write_conf(re.sub(r"(?i) (Allow|Deny)?QOS=\S+", "", self.site.conf))
        if not listening(self.slurmdbd_port):
            self.start_database()
        self.admin(f"sacctmgr -i add cluster {self.name}")
        if "AccountingStorageTRES" in self.site.conf:
            self.start_controller()
            self.daemons["slurmctld"].stop()
        for command in self.site.accounts:
            self.admin(f"sacctmgr -i {command}")

    def start_database(self) -> None:
        self._start("slurmdbd", ["slurmdbd", "-D"]).wait_until(lambda: listening(self.port + 1))

    def start_controller(self, *options: str) -> None:
        argv = [*self.controller_wrapper, "slurmctld", "-D", "-i", *options]
        self._start("slurmctld", argv, **self.controller_env).wait_until(
            lambda: listening(self.port) and " UP" in self.run("scontrol ping").stdout, 900)

    def restart(self, job_submit: Optional[str] = None, keep_jobs: bool = False) -> None:
        self.daemons["slurmctld"].stop()
        if job_submit is not None:
            self.job_submit = job_submit
        self.write_conf()
        # Cloud nodes that ever held a job come back unusable unless their state is dropped.
        if keep_jobs or self.site.slurmds:
            self.start_controller()
        else:
            for path in (self.dir / "state").glob("resv_state*"):  # -c alone keeps reservations
                path.unlink()
            self.start_controller("-c")
            self._set_up()

    def has_crashed(self, said: str) -> bool:
        """Whether the controller died of the command that said this."""
        lost = re.search("Zero Bytes|Unable to contact|Connection reset|Unexpected missing socket", said)
        return bool(lost) and self.daemons["slurmctld"].process.wait(10) < 0

    def write_policy(self, arguments: Optional[str], rules: Optional[str] = None) -> None:
        if rules is not None:
            (self.dir / "rules.conf").write_text(rules)
            arguments = f"{arguments} rules={self.dir}/rules.conf"
        line = f"optional {self.plugins}/spank_sgate.so {arguments}\n"
        self.plugstack.write_text("" if arguments is None else line)

    def reconfigure(self) -> None:
        """Return once sgate has read its policy again."""
        def readings() -> int:
            return self.log().count("sgate: policy in force")
        before = readings()
        # Slurm stamps its configuration in seconds, and an unchanged stamp and policy log nothing.
        # Its clock, time(2), reaches the next second up to one kernel tick after Python's.
        time.sleep(1.03 - time.time() % 1)
        self.admin("scontrol reconfigure")
        wait_for(lambda: readings() > before, "the policy to be read")
        # Slurm 25.11 loads its plugins before its associations, and crashes if slurmdbd goes away in between.
        self.admin("sinfo")
        self.wait_for_nodes()

    def wait_for_nodes(self) -> None:
        """Newer releases restart every daemon on a reconfigure."""
        if self.site.slurmds:
            wait_for(lambda: not re.search(r"unknown|\*", self.admin("sinfo -hN -o %T")), "the nodes to answer")

    def set_policy(self, arguments: Optional[str] = "", rules: Optional[str] = None) -> None:
        self.write_policy(arguments, rules)
        self.reconfigure()

    def put_in_force(self, rules: str) -> None:
        """With an empty queue. After a reconfigure, no job would start on cloud nodes that are powering up."""
        self.cancel_all()
        self.write_policy("", rules)
        self.restart()

    def log(self) -> str:
        return (self.dir / "slurmctld.log").read_text(errors="replace")

    def _as(self, user: str, env: Optional[Mapping[str, str]], gid: Optional[int] = None) -> dict[str, Any]:
        entry = pwd.getpwnam(user)
        return dict(user=entry.pw_uid, group=entry.pw_gid if gid is None else gid, cwd=self.work, text=True,
                    extra_groups=os.getgrouplist(user, entry.pw_gid), errors="replace",
                    env={**self.env, **self._client_env, "USER": user, **(env or {})})

    def run(self, command: Arguments, user: str = "root", stdin: str = "",
            env: Optional[Mapping[str, str]] = None, timeout: float = 240, gid: Optional[int] = None) -> Result:
        return subprocess.run(words(command), input=stdin, capture_output=True, timeout=timeout,
                              **self._as(user, env, gid))

    def spawn(self, command: Arguments, user: str = "lab1",
              env: Optional[Mapping[str, str]] = None, **streams: Any) -> subprocess.Popen[str]:
        pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        return subprocess.Popen(words(command), **{**pipes, **streams}, **self._as(user, env))

    def admin(self, command: Arguments) -> str:
        result = self.run(command)
        if result.returncode:
            raise RuntimeError(f"{command}: {result.stdout}{result.stderr}")
        return result.stdout

    def sacctmgr(self, command: str) -> None:
        """Change the database, and wait until the controller has heard of it."""
        def view() -> str:
            return self.admin("scontrol show assoc_mgr")
        before, deadline = view(), time.monotonic() + 3
        self.admin(f"sacctmgr -i {command}")
        wait_for(lambda: view() != before or time.monotonic() > deadline, "the update")

    def sbatch(self, arguments: Arguments = "", user: str = "lab1",
               script: str = "sleep 600", gid: Optional[int] = None) -> Result:
        return self.run(["sbatch", *words(arguments), "--wrap", script], user, gid=gid)

    def submit(self, arguments: Arguments = "", user: str = "lab1",
               script: str = "sleep 600") -> int:
        result = self.sbatch(arguments, user, script)
        if result.returncode:
            raise RuntimeError(f"sbatch {arguments}: {result.stderr}")
        return int(result.stdout.split()[-1])

    def queue(self, fields: str = "%A", options: str = "") -> list[str]:
        return self.admin(["squeue", "-ah", "-o", fields, *words(options)]).splitlines()

    def job(self, job_id: int) -> dict[str, str]:
        text = self.admin(f"scontrol -o show job {job_id}").splitlines()[0]
        return dict(re.findall(r"(\S+?)=(\S*)", text))

    def wait_started(self, job_id: int) -> None:
        """Of an array, any task will do."""
        wait_for(lambda: set(self.queue("%T", f"-t all -j {job_id}")) - {"PENDING"},
                 f"job {job_id} to start")

    def size_at_start(self, arguments: Arguments, user: str = "lab1") -> tuple[int, int]:
        """The nodes and CPUs that a job gets. It is then cancelled."""
        job = self.submit(arguments, user)
        self.wait_started(job)
        fields = self.job(job)
        self.admin(f"scancel {job}")
        return int(fields["NumNodes"]), int(fields["NumCPUs"])

    def cancel_all(self) -> None:
        def empty() -> bool:
            jobs = set(self.queue("%F"))
            if jobs:
                self.run(["scancel", *jobs])
            return not jobs
        wait_for(empty, "an empty queue")
