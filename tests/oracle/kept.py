"""Plain Slurm's outcomes on disk. They do not change when sgate does."""
import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Mapping, Optional

from harness.cluster import slurm_version

from .allocation import Allocation, Part, Share
from .reference import Outcome
from .requests import Request
from .seeds import Seed

METHOD = ("allocation.py", "reference.py", "scheduler.py", "states.py")  # a change here outdates the outcomes


def _allocation(*fields: Any) -> Allocation:
    parts = [Part([Share(*share) for share in shares], *rest) for shares, *rest in fields[-1]]
    return Allocation(*fields[:-1], parts)


def _outcome(fields: dict[str, Any]) -> Outcome:
    return Outcome(**{name: _allocation(*value) if isinstance(value, list) else value
                      for name, value in fields.items()})


class KeptOutcomes:
    """Those of one site, by request. With no folder, nothing is kept."""

    def __init__(self, folder: Optional[Path], seed: Seed) -> None:
        method = [Path(__file__).with_name(name).read_text() for name in METHOD]
        digest = hashlib.sha256(repr((slurm_version(), seed.describe(), method)).encode()).hexdigest()
        self.path = folder / f"{str(seed).replace(' ', '-')}-{digest[:16]}.json" if folder else None
        kept = json.loads(self.path.read_text()) if self.path and self.path.exists() else {}
        self.outcomes = {request: _outcome(fields) for request, fields in kept.items()}

    def get(self, request: Request) -> Optional[Outcome]:
        return self.outcomes.get(str(request))

    def add(self, outcomes: Mapping[Request, Outcome]) -> None:
        self.outcomes.update({str(request): outcome for request, outcome in outcomes.items()})
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.path.with_suffix(".new")
            draft.write_text(json.dumps({key: asdict(outcome) for key, outcome in self.outcomes.items()}, indent=1))
            draft.replace(self.path)
