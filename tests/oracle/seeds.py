"""The site and the requests that a seed stands for."""
from typing import NamedTuple

from harness.cluster import slurm_version

from . import crossed_requests, requests, sites, untidy_requests, untidy_sites


class Seed(NamedTuple):
    number: int
    untidy: bool
    crossed: bool = False

    def __str__(self) -> str:
        return f"{'crossed ' * self.crossed}{'untidy' if self.untidy else 'tidy'} {self.number}"

    def site(self) -> sites.GeneratedSite:
        generator = untidy_sites.Generator if self.untidy else sites.Generator
        return generator(self.number, slurm_version(), self.crossed).generate()

    def requests(self, count: int) -> dict[int, requests.Request]:
        """By number, from 1. A request does not depend on how many follow it."""
        kind = untidy_requests.Generator if self.untidy else requests.Generator
        generator = (crossed_requests.Generator if self.crossed else kind)(self.number, self.site(), slurm_version())
        return {number: generator.request() for number in range(1, count + 1)}

    def describe(self) -> str:
        generated = self.site()
        site = generated.site
        sections = {f"site {self}": ", ".join(generated.traits) or "no untidy traits",
                    "slurm.conf": f"{site.conf}\nAccountingStorageEnforce={site.enforce}",
                    "gres.conf": site.gres, "topology.conf": site.topology,
                    "sacctmgr": "\n".join(site.accounts), "commands": "\n".join(site.setup)}
        return "\n\n".join(f"# {title}\n{text.strip()}" for title, text in sections.items() if text)
