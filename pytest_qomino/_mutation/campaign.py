"""Work through the mutants of a run, with as many processes as there are."""

import collections
import itertools
import queue
import threading
from collections.abc import Callable, Sequence

from pytest_qomino._mutation.judging import Judge
from pytest_qomino._mutation.memory import Memory, Recalled, combined
from pytest_qomino._mutation.mutants import Mutant, Result
from pytest_qomino._mutation.trials import Run

_SECONDS_BETWEEN_TICKS = 0.5


class Campaign:
    """Only the thread that calls `run` touches the results and the memory.

    Attributes:
        results: For each mutant that is done. None stands for one that no usable test runs.
        num_recalled: How many of them came from the history.
    """

    def __init__(self, tests: dict[Mutant, list[str]], judge: Judge, memory: Memory) -> None:
        """`tests` has, for each mutant, all the tests that can notice it."""
        self.results: dict[Mutant, Result | None] = {}
        self._tests, self._judge, self._memory = tests, judge, memory
        self._known: dict[Mutant, Recalled] = {}
        self._earlier_left_out: dict[str, str] = {}
        for mutant in tests:
            known = self._known[mutant] = memory.recall(mutant, tests[mutant])
            self._earlier_left_out |= known.left_out
            if not known.untried:
                self.results[mutant] = known.result
        self.num_recalled = len(self.results)

    @property
    def num_mutants(self) -> int:
        return len(self._tests)

    @property
    def left_out(self) -> dict[str, str]:
        return self._earlier_left_out | self._judge.left_out

    def run(self, runs: Sequence[Run], on_tick: Callable[[], None]) -> None:
        """Judge the mutants that are not done. `on_tick` is called often, while they are being judged."""
        while pending := [mutant for mutant in self._tests if mutant not in self.results]:
            try:
                self._judge_all(pending, runs, on_tick)
            finally:
                self._revoke()

    def _judge_all(self, mutants: list[Mutant], runs: Sequence[Run], on_tick: Callable[[], None]) -> None:
        # One process takes all the mutants of a site, since the test that catches one often catches the next.
        sites = collections.deque(list(group) for _, group in itertools.groupby(mutants, lambda m: m.site))
        done: queue.SimpleQueue[tuple[Mutant, Result | None] | BaseException] = queue.SimpleQueue()

        def work(run: Run) -> None:
            try:
                for mutant in itertools.chain.from_iterable(iter(lambda: _next(sites), None)):
                    done.put((mutant, self._judge.judge(mutant, self._known[mutant].untried, run)))
            except BaseException as error:
                done.put(error)

        for run in runs:
            threading.Thread(target=work, args=[run], daemon=True).start()
        while len(self.results) < len(self._tests):
            try:
                answer = done.get(timeout=_SECONDS_BETWEEN_TICKS)
            except queue.Empty:
                pass
            else:
                if isinstance(answer, BaseException):
                    raise answer
                self._note(*answer)
            on_tick()

    def _note(self, mutant: Mutant, result: Result | None) -> None:
        known = self._known[mutant]
        self._memory.remember(mutant, known.untried, result, self._judge.left_out)
        self.results[mutant] = combined([known.result, result])

    def _revoke(self) -> None:
        """Take back the catches of tests that have since proved flaky."""
        for mutant, result in list(self.results.items()):
            if result and any(test in self._judge.left_out for test in result.killed_by):
                del self.results[mutant]
                self._memory.forget(mutant)
                self._known[mutant] = Recalled(None, self._tests[mutant], {})


def _next(sites: collections.deque[list[Mutant]]) -> list[Mutant] | None:
    try:
        return sites.popleft()
    except IndexError:
        return None
