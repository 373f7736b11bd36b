"""The site and the requests that a seed stands for."""
import random
from typing import NamedTuple

from harness.cluster import slurm_version

from . import crossed_requests, requests, sites, untidy_requests, untidy_sites
from .odd_values import with_odd_values


class Seed(NamedTuple):
    number: int
    untidy: bool
    crossed: bool = False
    odd: bool = False

    def __str__(self) -> str:
        return f"{'odd ' * self.odd}{'crossed ' * self.crossed}{'untidy' if self.untidy else 'tidy'} {self.number}"

    def site(self) -> sites.GeneratedSite:
        generator = untidy_sites.Generator if self.untidy else sites.Generator
        return generator(self.number, slurm_version(), self.crossed).generate()

    def requests(self, count: int) -> dict[int, requests.Request]:
        """By number, from 1. A request does not depend on how many follow it."""
        kind = untidy_requests.Generator if self.untidy else requests.Generator
        generator = (crossed_requests.Generator if self.crossed else kind)(self.number, self.site(), slurm_version())
        drawn = {number: generator.request() for number in range(1, count + 1)}
        if not self.odd:
            return drawn
        draw = random.Random(f"odd {self}")
        return {number: with_odd_values(request, generator.site, draw) for number, request in drawn.items()}

    def describe(self) -> str:
        generated = self.site()
        site = generated.site
        sections = {f"site {self}": ", ".join(generated.traits) or "no untidy traits",
                    "slurm.conf": f"{site.conf}\nAccountingStorageEnforce={site.enforce}",
                    "gres.conf": site.gres, "topology.conf": site.topology,
                    "sacctmgr": "\n".join(site.accounts), "commands": "\n".join(site.setup)}
        return "\n\n".join(f"# {title}\n{text.strip()}" for title, text in sections.items() if text)
