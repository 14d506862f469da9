"""Find other catchers for the mutants that only one test is known to catch, so that selection can skip it.

To try every test on every mutant would take several times as long, and saves little more.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from pytest_qomino._mutation.jobs import Run
from pytest_qomino._mutation.judging import MutantJudge
from pytest_qomino._mutation.mutants import Mutant, MutantResult


class RedundancySearch:
    """Its tasks may run in several threads. If two overlap, a test is only found redundant less often."""

    def __init__(
        self,
        results: Mapping[Mutant, MutantResult | None],
        tests: Mapping[Mutant, Sequence[str]],
        covering: Collection[str],
        judge: MutantJudge,
    ) -> None:
        """`tests` can notice each mutant. A selection keeps the `covering` ones, or their like, anyway."""
        self._tests, self._covering, self._judge = tests, covering, judge
        self._catchers = {mutant: set(result.killed_by) for mutant, result in results.items() if result}
        self._caught: dict[str, list[Mutant]] = defaultdict(list)
        for mutant in tests:
            for test in self._catchers.get(mutant, ()):
                self._caught[test].append(mutant)
        self._kept = {*covering, *self._caught}

    def tasks(self) -> list[Callable[[Run], Iterator[tuple[Mutant, MutantResult]]]]:
        """Start with the tests that cost most for what they catch."""

        def worth(test: str) -> tuple[bool, float, str]:
            return test in self._covering, -self._judge.seconds[test] / (1 + len(self._caught[test])), test

        return [functools.partial(self._replace_test, test) for test in sorted(self._caught, key=worth)]

    def _replace_test(self, test: str, run: Run) -> Iterator[tuple[Mutant, MutantResult]]:
        others = {
            mutant: self._judge.stand_ins(mutant, test, self._kept.intersection(self._tests[mutant]))
            for mutant in list(self._caught[test])
            if self._catchers[mutant] & self._kept == {test}
        }
        if not others or not all(others.values()):
            return
        for mutant, tests in others.items():
            if (result := self._judge.catch(mutant, tests, run)) is None:
                return
            [catcher] = result.killed_by
            self._catchers[mutant].add(catcher)
            self._caught[catcher].append(mutant)
            yield mutant, result
        self._kept.discard(test)
