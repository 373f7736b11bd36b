"""The seeded policies and calls among which the dearest call is sought."""
import random
from dataclasses import dataclass, replace
from typing import Callable

from .varied import RACKS, USER, Scale

# The summed caps leave room beside the full queue.
SUMMED_CAP = "MaxSubmitCores=100000000"
KNOWN_POLICIES = ["", "Layout=balanced MaxCores=64", "MaxCores=128", f"{SUMMED_CAP} Mode=log"]
EVERY_RULE = ("MaxNodes=64 MaxCores=2048 MaxSubmitNodes=10000000 MaxSubmitCores=100000000 Layout=balanced "
              "Overcommit=no SubmitRate=100000/1")
VALUES = {"MinNodes": [2], "MaxSockets": [1], "MaxMemPerNode": ["100G"], "WholeNodes": ["multinode"], "MaxTime": [600],
          "MaxGPUs": [4], "MaxNodes": [2, 8, 64], "MaxCores": [64, 128, 2048],
          "MaxSubmitNodes": [100, 10_000_000, 10_000_000],
          "MaxSubmitCores": [1000, 100_000_000, 100_000_000], "Layout": ["balanced", "socket"], "Overcommit": ["no"],
          "SubmitRate": ["1000/1", "100000/60"], "Mode": ["enforce", "enforce", "warn", "log"]}
NEW_KEY = "{new key}"  # is replaced each time that a call is made


@dataclass(frozen=True)
class Call:
    """`command` is sbatch, sgate check or sgate limits. A heterogeneous job has several components."""
    command: str
    options: tuple[str, ...] = ()
    components: int = 1

    def line(self) -> str:
        options = " : ".join([" ".join(self.options)] * self.components)
        return f"{self.command} {options}".strip()


def random_policy(chance: random.Random, scale: Scale) -> str:
    """A rules file: one line for everyone, and up to one for each partition."""
    def settings(count: int) -> str:
        return " ".join(f"{key}={chance.choice(VALUES[key])}" for key in chance.sample(sorted(VALUES), count))
    lines = [settings(chance.randint(3, 6))]
    lines += [f"{selector} {settings(2)}" for selector in (f"User={USER}", "Account=course", "QOS=wide")
              if chance.random() < 0.5]
    partitions = chance.sample(range(scale.partitions), chance.choice([0, 5, scale.partitions]))
    return "\n".join(lines + [f"Partition=p{number} {settings(2)}" for number in partitions])


def partition_list(numbers: range | list[int]) -> str:
    """All 200 names take 889 of the 1,024 bytes that Slurm allows."""
    return "-p " + ",".join(f"p{number}" for number in numbers)


ORDINARY = Call("sbatch", ("-n 8", "-t 30"))
# Under these rules, the cost of each call can grow with the number of node kinds.
HARD_CASES = [
    ("Layout=balanced MaxCores=64", Call("sbatch", ("-N 5", "-n 64"))),
    ("MaxCores=128", Call("sbatch", (partition_list(range(3)), "-n 200", "--exclusive", "-t 3-0"))),
    ("", Call("sbatch", (partition_list(range(12)), "-n 5000")))]


def known_calls(scale: Scale) -> list[Call]:
    every = partition_list(range(scale.partitions))
    return [
        ORDINARY,
        *(call for _, call in HARD_CASES),
        Call("sbatch", (every, "-N 5", "-n 64")),
        Call("sbatch", (every, "-n 200", "--exclusive", "-t 3-0")),
        Call("sbatch", (every, "--gpus=12")),
        Call("sbatch", ("-N 2", "-n 24"), components=8),
        Call("sbatch", (f"--once={NEW_KEY}", "-n 8")),
        Call("sbatch", ("--once=repeated", "-n 8")),
        Call("sgate check", (every, "-N 5", "-n 64", "-t 3-0")),
        Call("sgate limits")]


def option_makers(chance: random.Random, scale: Scale) -> list[Callable[[], str]]:
    """Each gives one option of sbatch, or a few that go together. Some values are over a limit, and get advice."""
    def one_of(*options: str) -> Callable[[], str]:
        return lambda: chance.choice(options)

    def partitions() -> str:
        count = min(scale.partitions, chance.choice([1, 3, 12, 50, 200]))
        return partition_list(chance.sample(range(scale.partitions), count))

    def nodes() -> str:
        option, count = chance.choice([("-w", 2), ("-w", 16), ("-x", 16), ("-x", scale.nodes // 4)])
        return f"{option} n[{','.join(map(str, sorted(chance.sample(range(1, scale.nodes + 1), count))))}]"

    racks = [f"rack{number}" for number in range(RACKS)]
    return [
        partitions, nodes,
        one_of("-n 7", "-n 64", "-n 200", "-n 1001", "-n 5000", "--ntasks-per-node=12", "--ntasks-per-node=100"),
        one_of("-N 1", "-N 5", "-N 2-16", "-N 1-100", "-N 60", "-N 200"),
        one_of("-c 2", "-c 3", "-c 12", "-c 40", "--mincpus=48"),
        one_of("--exclusive", "--exclusive --mem=0", "--mem=100G", "--mem=376G", "--mem=2T", "--mem-per-cpu=9G"),
        one_of("--gres=gpu:1", "--gres=gpu:8", "--gpus=12", "--gpus-per-node=2", "--gres=gpu:9"),
        one_of("-C intel", "-C 'amd&rack1'", f"-C '{'|'.join(racks)}'", f"-C '[{'|'.join(racks)}]'",
               "-C '[rack0*2&rack1*2]'", "--prefer=amd"),
        one_of("-t 30", "-t 20:00:00", "-t 3-0", "-t 8-0"),
        one_of("-q strict", "-q wide", "-A course", "-A course -q strict"),
        one_of("--hint=nomultithread", "--ntasks-per-core=1", "--ntasks-per-socket=3", "--overcommit",
               "--spread-job", "--contiguous", "-m block:block", "--sockets-per-node=2"),
        one_of("-a 1-100", f"--once={NEW_KEY}")]


def random_call(chance: random.Random, scale: Scale) -> Call:
    """Its options are in the order of option_makers, with an empty string for each that is left out."""
    makers = option_makers(chance, scale)
    options = tuple(make() if chance.random() < (0.6 if index in (0, 2) else 0.25) else ""
                    for index, make in enumerate(makers))
    is_heterogeneous = not options[-1] and chance.random() < 0.15
    return Call(chance.choice(["sbatch"] * 3 + ["sgate check"]), options,
                chance.choice([2, 4]) if is_heterogeneous else 1)


def neighbour(call: Call, chance: random.Random, scale: Scale) -> Call:
    """A call of random_call with one option drawn anew or dropped."""
    makers, options = option_makers(chance, scale), list(call.options)
    index = chance.randrange(len(makers) - (call.components > 1))  # A heterogeneous job cannot be an array.
    options[index] = "" if options[index] and chance.random() < 0.3 else makers[index]()
    return replace(call, options=tuple(options))
