"""Run one benchmark on private clusters. docs/measurements.md describes each."""
import argparse

from . import audit, commands, dearest, overload, soak, sockets, speed, split

BENCHMARKS = {"speed": speed.hook_cost, "scale": speed.scale, "rules": speed.rules,
              "commands": commands.commands, "placements": sockets.fatal_splits,
              "idle": sockets.idle_cores, "faults": overload.exactly_once,
              "flood": overload.bystander, "soak": soak.soak, "dearest": dearest.dearest,
              "audit": audit.audit, "split": split.fullness, "split-faults": split.under_faults}

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("name", choices=BENCHMARKS)
parser.add_argument("--size", type=float, default=1, help="scales the amount of work; 0.1 gives a quick run")
args = parser.parse_args()
BENCHMARKS[args.name](args.size)
