"""Looks for an allocation with which plain Slurm would take a job past its cap or rule."""
from typing import Callable, Iterator, Sequence

from harness.placement import hosts

from .allocation import Allocation
from .cases import Case
from .scheduler import Scheduler
from .states import State, search_states, states_near


def find_breaches(scheduler: Scheduler, cases: Sequence[Case],
                  breaks: Callable[[Case, Allocation], bool]) -> Iterator[tuple[Case, str, Allocation]]:
    """Yields each case at most once, with the name of the state. The cases must have started alone."""
    doubtful = list(cases)

    def search(states: dict[str, State], among: Sequence[Case]) -> Iterator[tuple[Case, str, Allocation]]:
        for name, state in states.items():
            if not (left := [case for case in among if case in doubtful]):
                return
            scheduler.enter(state)
            for case in left:
                allocation = scheduler.run_alone(case.request, cycles=1)[1]
                if allocation and breaks(case, allocation):
                    doubtful.remove(case)
                    yield case, name, allocation

    yield from search(search_states(scheduler.site), cases)
    for case in list(doubtful):
        taken = hosts(case.outcome.alone.node_list.replace(" and ", ","))
        yield from search(states_near(scheduler.site, taken, hosts(case.request.value("nodelist"))), [case])
