"""What a selection aims at, and the greedy moves towards it."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from qtcs._cover.state import CoverState


@dataclass(frozen=True)
class Goal:
    """Minimise ``cost + price * missing weight`` at a cost of at most `budget`.

    The default is the cheapest full cover. With a budget alone it is the most weight that fits, and then
    the least cost. With a price alone it is one point of the trade-off front. No goal has both.
    """

    price: float = math.inf
    budget: float = math.inf

    def change(self, missing: int, cost: float) -> float:
        """Below 0 if these changes in missing weight and in cost are an improvement."""
        return cost + self.price * missing if missing else cost

    def settle(self, state: CoverState) -> None:
        """Make `state` fit the budget, then add and drop single tests while that helps."""
        self.trim(state)
        self.fill(state)
        if self.prune(state) and state.missing:
            self.fill(state)
            self.prune(state)

    def fill(self, state: CoverState) -> list[int]:
        """Additional Greedy: take the test with the least cost for each unit of new weight, repeatedly."""
        if not state.missing:
            return []
        costs, gains = state.problem.costs, state.gains
        tests = gains.nonzero()[0]
        ratios = costs[tests] / gains[tests]
        wanted = (ratios < self.price) & (state.cost + costs[tests] <= self.budget)
        heap = list(zip(ratios[wanted].tolist(), tests[wanted].tolist(), strict=True))
        heapq.heapify(heap)
        taken = []
        while heap and state.missing:  # Gains only fall, so an entry that is still current is the best.
            ratio, test = heapq.heappop(heap)
            cost, gain = costs.item(test), gains.item(test)
            if not gain or state.cost + cost > self.budget or cost / gain >= self.price:
                continue
            if cost / gain > ratio:
                heapq.heappush(heap, (cost / gain, test))
            else:
                state.add(test)
                taken.append(test)
        return taken

    def prune(self, state: CoverState) -> bool:
        """Drop the tests that are not worth their cost, dearest first. Return whether there were any."""
        costs, losses = state.problem.costs, state.losses
        tests = state.tests
        tests = tests[losses[tests] <= costs[tests] / self.price]
        for test in tests[np.argsort(-costs[tests], kind="stable")].tolist():
            if losses[test] <= costs[test] / self.price:
                state.remove(test)
        return bool(len(tests))

    def trim(self, state: CoverState, spare: int = -1) -> None:
        """Drop the tests that keep the least weight for their cost until the rest fits the budget."""
        while state.cost > self.budget and drop_weakest(state, spare):
            pass


def drop_weakest(state: CoverState, spare: int = -1) -> bool:
    """Remove the test with the least loss for its cost. Return False if only free ones and `spare` remain."""
    costs = state.problem.costs
    tests = np.flatnonzero(state.chosen & (costs > 0))
    tests = tests[tests != spare]
    if len(tests):
        state.remove(int(tests[np.argmin(state.losses[tests] / costs[tests])]))
    return bool(len(tests))
