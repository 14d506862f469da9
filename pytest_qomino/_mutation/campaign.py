"""Work through the mutants of a run, with as many processes as there are."""

import contextlib
import functools
import itertools
import math
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from pytest_qomino._mutation.jobs import Run
from pytest_qomino._mutation.judging import MutantJudge
from pytest_qomino._mutation.memory import MutantMemory, Recalled, combined
from pytest_qomino._mutation.mutants import Mutant, MutantResult
from pytest_qomino._mutation.redundant_tests import RedundancySearch

_SECONDS_BETWEEN_TICKS = 0.5

_SECONDS_BETWEEN_CONFIRMATIONS = 2
_WORK_PER_CONFIRMATION = 30  # They come less often where they would take over a thirtieth of the time.


class _Confirmed(NamedTuple):
    """The tests of these catches have run again without a mutant. Those that failed are left out."""

    catches: list[tuple[Mutant, MutantResult]]


_Answer = tuple[Mutant, MutantResult | None] | _Confirmed
_Task = Callable[[Run], Iterator[_Answer]]


class Campaign:
    """Only the thread that calls `run` touches the results and the memory.

    A catch is stored only once its test has passed after it. A mutant may have left something where the
    sandbox does not reach, which then failed the test. So a run that ends early loses its last catches.

    Attributes:
        results: For each mutant that is done. None stands for one that no usable test runs.
        num_recalled: How many of them came from the history.
    """

    def __init__(self, tests: dict[Mutant, list[str]], judge: MutantJudge, memory: MutantMemory) -> None:
        """`tests` has, for each mutant, all the tests that can notice it."""
        self.results: dict[Mutant, MutantResult | None] = {}
        self._tests, self._judge, self._memory = tests, judge, memory
        self._known: dict[Mutant, Recalled] = {}
        self._earlier_left_out: dict[str, str] = {}
        self._unconfirmed: list[tuple[Mutant, MutantResult]] = []
        self._confirm_at = time.monotonic() + _SECONDS_BETWEEN_CONFIRMATIONS
        self._num_left_out = 0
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

    def run(
        self, runs: Sequence[Run], on_tick: Callable[[], None], find_covering: Callable[[], Collection[str]]
    ) -> None:
        """Judge the mutants that are not done. `on_tick` is called often, while they are being judged.

        `find_covering` gives the tests that a selection keeps anyway, whose catches cost it nothing.
        """
        if len(self.results) == len(self._tests):
            return
        self._judge.prefer(covering := find_covering())
        self._judge.prefer(test for result in self.results.values() if result for test in result.killed_by)
        while pending := [mutant for mutant in self._tests if mutant not in self.results]:
            # One process takes all the mutants of a site, since a test that catches one often catches more.
            sites = [list(group) for _, group in itertools.groupby(pending, lambda m: m.site)]
            try:
                self._do([functools.partial(self._judge_all, site) for site in sites], runs, on_tick)
                self._do(
                    RedundancySearch(self.results, self._tests, covering, self._judge).tasks(), runs, on_tick
                )
                self._do([self._confirm], runs, on_tick)
            finally:
                self._revoke()
                self._drop_unconfirmed()

    def _judge_all(self, mutants: list[Mutant], run: Run) -> Iterator[_Answer]:
        for mutant in mutants:
            yield mutant, self._judge.judge(mutant, self._known[mutant].untried, run)
            if time.monotonic() > self._confirm_at:
                yield from self._confirm(run)

    def _confirm(self, run: Run) -> Iterator[_Answer]:
        catches, started_at = list(self._unconfirmed), time.monotonic()
        self._confirm_at = math.inf  # No other thread need do so too.
        self._judge.confirm({test: mutant for mutant, result in catches for test in result.killed_by}, run)
        now = time.monotonic()
        self._confirm_at = now + max(
            _SECONDS_BETWEEN_CONFIRMATIONS, _WORK_PER_CONFIRMATION * (now - started_at)
        )
        yield _Confirmed(catches)

    def _do(self, tasks: Sequence[_Task], runs: Sequence[Run], on_tick: Callable[[], None]) -> None:
        waiting: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        for task in (*tasks, *(None for _ in runs)):  # Each thread ends at a None.
            waiting.put(task)
        done: queue.SimpleQueue[_Answer | BaseException | None] = queue.SimpleQueue()

        def work(run: Run) -> None:
            try:
                for task in iter(waiting.get, None):
                    for answer in task(run):
                        done.put(answer)
                done.put(None)
            except BaseException as error:
                done.put(error)

        for run in runs:
            threading.Thread(target=work, args=[run], daemon=True).start()
        num_busy = len(runs)
        while num_busy:
            with contextlib.suppress(queue.Empty):
                answer = done.get(timeout=_SECONDS_BETWEEN_TICKS)
                if isinstance(answer, BaseException):
                    raise answer
                if answer is None:
                    num_busy -= 1
                elif isinstance(answer, _Confirmed):
                    self._store(answer.catches)
                else:
                    self._note(*answer)
            if len(self._judge.left_out) != self._num_left_out:
                self._num_left_out = len(self._judge.left_out)
                self._forget_revoked()
            on_tick()

    def _note(self, mutant: Mutant, result: MutantResult | None) -> None:
        known = self._known[mutant]
        if result and result.killed_by:
            self._unconfirmed.append((mutant, result))
        else:
            self._memory.remember(mutant, known.untried, result, self._judge.left_out)
        self.results[mutant] = combined([self.results.get(mutant, known.result), result])

    def _store(self, catches: list[tuple[Mutant, MutantResult]]) -> None:
        confirmed = {id(result) for _, result in catches}
        self._unconfirmed = [catch for catch in self._unconfirmed if id(catch[1]) not in confirmed]
        for mutant, result in catches:
            if not self._is_revoked(result):
                self._memory.remember(mutant, result.killed_by, result, self._judge.left_out)

    def _drop_unconfirmed(self) -> None:
        for mutant, _ in self._unconfirmed:
            self.results.pop(mutant, None)
        self._unconfirmed = []

    def _is_revoked(self, result: MutantResult | None) -> bool:
        return result is not None and any(test in self._judge.left_out for test in result.killed_by)

    def _forget_revoked(self) -> None:
        for mutant, result in self.results.items():
            if self._is_revoked(result):
                self._memory.forget(mutant)

    def _revoke(self) -> None:
        """Take back the catches of tests that have since proved flaky."""
        self._forget_revoked()
        for mutant, result in list(self.results.items()):
            if self._is_revoked(result):
                del self.results[mutant]
                self._known[mutant] = Recalled(None, self._tests[mutant], {})
