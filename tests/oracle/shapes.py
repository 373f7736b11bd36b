"""A rule on GPUs, memory, sockets, whole nodes, time or options for each request, drawn near what Slurm gave it."""
import math
import random
from typing import Callable, NamedTuple, Sequence

from .allocation import Allocation, Part
from .cases import Case
from .requests import Request


def _total(part: Part, field: str) -> int:
    return sum(getattr(share, field) for share in part.shares)


def _per_gpu(part: Part, field: str) -> int:
    return math.ceil(_total(part, field) / _total(part, "gpus")) if _total(part, "gpus") else 0


# What each key measures in one job, component or array task.
FIGURES: dict[str, Callable[[Part], float]] = {
    "MinNodes": lambda part: part.nodes,
    "MinCores": lambda part: _total(part, "cores"),
    "MinGPUs": lambda part: _total(part, "gpus"),
    "MaxGPUs": lambda part: _total(part, "gpus"),
    "MaxSubmitGPUs": lambda part: _total(part, "gpus"),
    "MaxSockets": lambda part: max(share.sockets for share in part.shares),
    "MinMemPerNode": lambda part: min(share.memory for share in part.shares),
    "MaxMemPerNode": lambda part: max(share.memory for share in part.shares),
    "MaxCoresPerGPU": lambda part: _per_gpu(part, "cores"),
    "MaxMemPerGPU": lambda part: _per_gpu(part, "memory"),
    "MaxTime": lambda part: part.minutes}
OPTIONS = {"time": ["time"], "partition": ["partition"], "account": ["account"],
           "mem": ["mem", "mem-per-cpu", "mem-per-gpu"], "nodes": ["nodes", "nodelist"]}


def _figure(key: str, request: Request, allocation: Allocation) -> float:
    figures = [FIGURES[key](part) for part in allocation.parts]
    if key in ("MaxGPUs", "MaxSubmitGPUs") and request.components > 1:
        return sum(figures)
    if key == "MaxSubmitGPUs":
        return max(figures) * request.array_tasks
    return min(figures) if key.startswith("Min") else max(figures)


def _breaks(key: str, value: str, request: Request, allocation: Allocation) -> bool:
    if key == "Require":
        components = " ".join(request.options).split(" : ")
        return not all(any(f"--{option}=" in words for option in OPTIONS[value]) for words in components)
    if key == "WholeNodes" and value == "never":
        return "--exclusive" in request.options
    if key == "WholeNodes":
        return any(not share.fills for part in allocation.parts for share in part.shares
                   if value == "always" or len(part.shares) > 1)
    figure = _figure(key, request, allocation)
    return figure < int(value) if key.startswith("Min") else figure > int(value)


class ShapeRule(NamedTuple):
    settings: Sequence[tuple[str, str]]
    shared: bool = False  # as in Cap

    def __str__(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings)

    def is_broken_by(self, request: Request, allocation: Allocation) -> bool:
        return any(_breaks(key, value, request, allocation) for key, value in self.settings)


def _value(draw: random.Random, key: str, request: Request, allocation: Allocation) -> str:
    if key == "Require":
        return draw.choice(list(OPTIONS))
    if key == "WholeNodes":
        return draw.choice(["never", "multinode", "multinode", "always"])
    figure = int(min(_figure(key, request, allocation), 100_000))
    # At the job's figure, with room, just short of it, and far short of it.
    values = [figure, figure, figure * 2, figure - 1, figure // 2]
    if key.startswith("Min"):
        values = [figure, figure, figure // 2, figure + 1, figure * 2]
    return str(max(draw.choice(values), 1))


def shape_rule(case: Case, allocation: Allocation) -> ShapeRule:
    draw = random.Random(f"shape {case.seed} {case.number}")
    keys = [*FIGURES, "MaxSockets", "WholeNodes", "WholeNodes", "Require"]
    shares = [share for part in allocation.parts for share in part.shares]
    if any(share.gpus for share in shares):
        keys += [key for key in FIGURES if "GPU" in key]
    else:
        keys = [key for key in keys if "GPU" not in key] + ["MinGPUs", "MaxGPUs"]
    if not all(share.memory for share in shares):
        keys = [key for key in keys if "Mem" not in key]
    chosen = dict.fromkeys(draw.sample(keys, draw.choice([1, 1, 2])))
    return ShapeRule([(key, _value(draw, key, case.request, allocation)) for key in chosen])
